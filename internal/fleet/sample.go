package fleet

import (
	"math"
	"slices"
)

// Sample counts names and keeps the first few in alphabetical order, whatever order they come in.
type Sample struct {
	Most  int
	First []string
	Count int
}

// Add counts a name.
func (s *Sample) Add(name string) {
	s.Count++
	if index, _ := slices.BinarySearch(s.First, name); index < s.Most {
		s.First = slices.Insert(s.First[:min(len(s.First), s.Most-1)], index, name)
	}
}

// String lists the names: "a, b and 7 more".
func (s *Sample) String() string { return SomeOf(s.First, s.Count) }

// Int32 gives a count as the API holds it.
func Int32(count int) int32 { return int32(max(math.MinInt32, min(count, math.MaxInt32))) }
