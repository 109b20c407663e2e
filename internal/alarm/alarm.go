// Package alarm keeps at most one time for each of many keys, and gives the keys back as their times come.
package alarm

import (
	"container/heap"
	"time"
)

// Set is a set of alarms. Its zero value is empty.
type Set[K comparable] struct {
	byKey map[K]*alarm[K]
	order order[K]
}

type alarm[K comparable] struct {
	key   K
	at    time.Time
	index int
}

// Put sets a key's alarm, or clears it if the time is zero.
func (s *Set[K]) Put(key K, at time.Time) {
	switch found := s.byKey[key]; {
	case found == nil && at.IsZero():
	case found == nil:
		if s.byKey == nil {
			s.byKey = map[K]*alarm[K]{}
		}
		s.byKey[key] = &alarm[K]{key: key, at: at}
		heap.Push(&s.order, s.byKey[key])
	case at.IsZero():
		delete(s.byKey, key)
		heap.Remove(&s.order, found.index)
	default:
		found.at = at
		heap.Fix(&s.order, found.index)
	}
}

// Next gives the earliest time, or the zero time.
func (s *Set[K]) Next() time.Time {
	if len(s.order) == 0 {
		return time.Time{}
	}
	return s.order[0].at
}

// Take clears and gives the earliest alarm, if its time has come.
func (s *Set[K]) Take(now time.Time) (key K, ok bool) {
	if len(s.order) == 0 || s.order[0].at.After(now) {
		return key, false
	}
	key = s.order[0].key
	s.Put(key, time.Time{})
	return key, true
}

type order[K comparable] []*alarm[K]

func (o *order[K]) Len() int           { return len(*o) }
func (o *order[K]) Less(i, j int) bool { return (*o)[i].at.Before((*o)[j].at) }

func (o *order[K]) Swap(i, j int) {
	all := *o
	all[i], all[j] = all[j], all[i]
	all[i].index, all[j].index = i, j
}

func (o *order[K]) Push(value any) {
	added, _ := value.(*alarm[K])
	added.index = len(*o)
	*o = append(*o, added)
}

func (o *order[K]) Pop() any {
	last := len(*o) - 1
	removed := (*o)[last]
	(*o)[last], *o = nil, (*o)[:last]
	return removed
}
