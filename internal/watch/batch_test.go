package watch

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/store"
)

func TestMasksNeverChangeWhatAFilterPicks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	name := func() string { return []string{"", "a", "b", fmt.Sprint("n", random.IntN(5))}[random.IntN(4)] }
	var events []*pb.Event
	for range 1000 {
		events = append(events, &pb.Event{Name: name(), Target: name(), Rollout: name()})
	}
	for range 100 {
		pick := store.EventFilter{Name: name(), Target: name(), Rollout: name()}
		wanted := 0
		for _, e := range events {
			if (pick.Name == "" || pick.Name == e.GetName()) && (pick.Target == "" || pick.Target == e.GetTarget()) && (pick.Rollout == "" || pick.Rollout == e.GetRollout()) {
				wanted++
			}
		}
		require.Len(t, picked(entriesOf(events), pick), wanted)
	}
}
