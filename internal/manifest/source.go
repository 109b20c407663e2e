package manifest

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

// readTrees calls visit with each document that is not empty. The trees hold no aliases.
func readTrees(content []byte, visit func(root *yaml.Node) *fault) *fault {
	if len(content) > MaxBytes {
		return &fault{message: fmt.Sprintf("the input is larger than %d MiB", MaxBytes>>20)}
	}
	text, bad := decodeText(content)
	if bad != nil {
		return bad
	}
	if estimateValues(text) > maxValues {
		return &fault{message: fmt.Sprintf("the input has more than %d keys and values; apply it in parts", maxValues)}
	}
	notJSON := checkJSON(text)
	if notJSON == nil {
		return readJSON(text, visit)
	}
	bad = readYAML(text, visit)
	if bad != nil && bad.syntax && meantAsJSON(text) {
		return notJSON
	}
	return bad
}

// decodeText gives UTF-8 without byte order marks, which files that were joined also have at the start of a line.
func decodeText(content []byte) ([]byte, *fault) {
	if bytes.HasPrefix(content, []byte{0xff, 0xfe}) || bytes.HasPrefix(content, []byte{0xfe, 0xff}) {
		decoded, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(content)
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return nil, &fault{message: "the input is not valid UTF-16; save it as UTF-8"}
		}
		content = decoded
	}
	content = bytes.TrimPrefix(content, []byte(byteOrderMark))
	if joined := []byte("\n" + byteOrderMark); bytes.Contains(content, joined) {
		content = bytes.ReplaceAll(content, joined, []byte("\n"))
	}
	for i := 0; i < len(content); {
		r, size := utf8.DecodeRune(content[i:])
		switch {
		case r == 0:
			return nil, &fault{line: lineAt(content, i), message: "the input has a NUL byte; save it as UTF-8 text"}
		case r < ' ' && r != '\n' && r != '\r' && r != '\t':
			return nil, &fault{line: lineAt(content, i), message: fmt.Sprintf("the input has the control character %U", r)}
		case r == utf8.RuneError && size == 1:
			return nil, &fault{line: lineAt(content, i), message: "the input is not valid UTF-8; save it in that encoding"}
		}
		i += size
	}
	return content, nil
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// estimateValues counts the marks that can begin a node. A node takes some 150 bytes however short its text, so the
// count must be bounded before a tree is built.
func estimateValues(text []byte) int {
	count := 0
	for _, mark := range []string{",", ":", "[", "{", "?", "- ", "-\t", "-\n", "-\r", "-\u0085", "-\u2028", "-\u2029"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

func tooDeep(node *yaml.Node) *fault {
	return faultAt(node, "values are nested more than %d deep", maxDepth)
}
