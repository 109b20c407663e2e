package validate

import (
	"strings"

	"github.com/upkeep/upkeep/internal/fleet"
)

// checkBrackets finds the commonest slip in a PromQL query: a bracket or quote without its partner. The rest of the
// grammar changes with Prometheus' versions, so that server has the last word, and its error shuts the gate.
func checkBrackets(query string) error {
	const openers, closers = "([{\"'`#", ")]}\"'`\n"
	var open []int
	for at := 0; at < len(query); at++ {
		inside := -1
		if len(open) > 0 {
			inside = strings.IndexByte(openers, query[open[len(open)-1]])
		}
		switch char, inText := query[at], inside >= len("([{"); {
		case inside >= 0 && char == closers[inside]:
			open = open[:len(open)-1]
		case inText && char == '\\' && (openers[inside] == '"' || openers[inside] == '\''):
			at++
		case inText:
		case strings.IndexByte(openers, char) >= 0:
			open = append(open, at)
		case strings.IndexByte(")]}", char) >= 0:
			return fleet.Invalid("query", "the %c at byte %d closes nothing", char, at+1)
		}
	}
	for _, at := range open {
		if query[at] != '#' {
			return fleet.Invalid("query", "the %c at byte %d is never closed", query[at], at+1)
		}
	}
	return nil
}
