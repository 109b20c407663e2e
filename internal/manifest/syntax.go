package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const noBreakSpaceAdvice = "replace the no-break space (U+00A0) with an ordinary one"

var yamlErrorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// commonSlips explain what the parser says about the mistakes that people make most.
var commonSlips = []struct {
	complaint string // a part of the parser's message
	sign      *regexp.Regexp
	advice    string
}{
	{"alphabetic or numeric", regexp.MustCompile(`(?m)^[^#\n]*: +\*([ /,}\r]|$)`), "a value that starts with * must be in quotes"},
	{"cannot start any token", regexp.MustCompile("(?m)^```"), "remove the ``` lines that came with the text"},
	{"cannot start any token", regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{"cannot start any token", regexp.MustCompile("[:-] +[@%`]"), "a value that starts with @, % or ` must be in quotes"},
	{"", regexp.MustCompile(`(?m)(^ *|:|-)\x{a0}`), noBreakSpaceAdvice},
	{"", regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "comments start with #"},
}

func syntaxFault(err error, text []byte) *fault {
	match := yamlErrorPattern.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1]) // the parser leaves out line 1, and the line of an unknown alias
	cause := match[2][:min(len(match[2]), 200)]
	if anchor, ok := strings.CutPrefix(cause, "unknown anchor '"); ok {
		anchor, _, _ = strings.Cut(anchor, "'")
		line = lineAt(text, max(0, bytes.Index(text, []byte("*"+anchor))))
	}
	line = max(line, 1)
	// The parser often notices a slip only on the next line, and sometimes blames the one before.
	first, nearby := linesAround(text, line)
	for _, slip := range commonSlips {
		if found := slip.sign.FindIndex(nearby); found != nil && strings.Contains(cause, slip.complaint) {
			line, cause = first+lineAt(nearby, found[0])-1, slip.advice
			break
		}
	}
	return &fault{line: line, message: "not valid YAML: " + cause, syntax: true}
}

// linesAround gives a line with its two neighbours, and the number of the first of them.
func linesAround(text []byte, line int) (first int, nearby []byte) {
	first = max(1, line-1)
	number := 0
	for each := range bytes.Lines(text) {
		if number++; number > line+1 {
			break
		}
		if number >= first {
			nearby = append(nearby, each...)
		}
	}
	return first, nearby
}
