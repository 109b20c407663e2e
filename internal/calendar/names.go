package calendar

import "strings"

var (
	dayNames   = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
	monthNames = strings.Fields("january february march april may june july august september october november december")
)

// findName gives the index of the only name that starts with the text, in any letter case.
func findName(names []string, text string) (index int, ok bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	matches := 0
	for i, name := range names {
		if strings.HasPrefix(name, text) {
			index = i
			matches++
		}
	}
	return index, matches == 1
}
