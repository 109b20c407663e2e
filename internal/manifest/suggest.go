package manifest

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// nearest gives the known name that is most like the text. One that contains it, or is part of it, comes first.
func nearest(text string, names []string) string {
	text = strings.ToLower(norm.NFKC.String(text[:min(len(text), 64)]))
	remoteness := func(name string) int {
		name = strings.ToLower(name)
		distance := editDistance(text, name)
		if min(len(text), len(name)) > 3 && (strings.Contains(name, text) || strings.Contains(text, name)) {
			return min(distance, 2)
		}
		return distance
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(remoteness(a), remoteness(b)) })
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

func listOf(names []string) string { return strings.Join(names, ", ") }
