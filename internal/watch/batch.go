package watch

import (
	"hash/maphash"
	"slices"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/store"
)

// entry is an event with a mask of what it is about. Every reader passes over every entry, so most must be told apart
// without following a pointer.
type entry struct {
	event *pb.Event
	mask  uint64
}

var seed = maphash.MakeSeed()

// maskOf sets a few bits for each name. An event can match a filter only if it has all of the filter's bits.
func maskOf(names ...string) (mask uint64) {
	for _, name := range names {
		if name != "" {
			hash := maphash.String(seed, name)
			mask |= 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
		}
	}
	return mask
}

func entriesOf(events []*pb.Event) []entry {
	entries := make([]entry, len(events))
	for index, event := range events {
		entries[index] = entry{event, maskOf(event.GetName(), event.GetTarget(), event.GetRollout())}
	}
	return entries
}

// picked applies a filter's kinds, name, target and rollout.
func picked(entries []entry, pick store.EventFilter) (events []*pb.Event) {
	equal := func(wanted, value string) bool { return wanted == "" || wanted == value }
	mask := maskOf(pick.Name, pick.Target, pick.Rollout)
	for _, each := range entries {
		if event := each.event; each.mask&mask == mask && (len(pick.Kinds) == 0 || slices.Contains(pick.Kinds, event.GetKind())) &&
			equal(pick.Name, event.GetName()) && equal(pick.Target, event.GetTarget()) && equal(pick.Rollout, event.GetRollout()) {
			events = append(events, event)
		}
	}
	return events
}
