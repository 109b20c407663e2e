//go:build faults

package faults

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fault is one entry of a schedule. Each sort uses the numbers that it needs.
type fault struct {
	number int
	sort   *sort
	gap    time.Duration // since the one before
	victim int
	// size, from 0 to 1, says how long or how large it is.
	size float64
}

func (f fault) String() string {
	return fmt.Sprintf("#%d %s gap=%s victim=%d size=%.3f", f.number, f.sort.name, f.gap, f.victim, f.size)
}

// between scales the fault's size to a range.
func (f fault) between(least, most time.Duration) time.Duration {
	return least + time.Duration(f.size*float64(most-least))
}

// span is mostly short, and now and then well past the lease.
func (f fault) span() time.Duration {
	return 100*time.Millisecond + time.Duration(f.size*f.size*f.size*float64(2*lease))
}

// schedule deals faults without end: first one of each sort, so that a short run has them all, and then by weight.
func schedule(seed uint64, from []*sort) iter.Seq[fault] {
	return func(yield func(fault) bool) {
		random, deck := rand.New(rand.NewPCG(seed, 0)), slices.Clone(from)
		for number := 1; ; number++ {
			if len(deck) == 0 {
				for _, each := range from {
					deck = append(deck, slices.Repeat([]*sort{each}, each.weight)...)
				}
			}
			drawn := random.IntN(len(deck))
			next := fault{
				number: number, sort: deck[drawn], gap: time.Duration(random.IntN(1500)) * time.Millisecond,
				victim: random.IntN(replicaCount * agentPool.size), size: random.Float64(),
			}
			if deck = slices.Delete(deck, drawn, drawn+1); !yield(next) {
				return
			}
		}
	}
}

func TestTheScheduleReplaysFromItsSeed(t *testing.T) {
	deal := func(seed uint64) (faults []fault) {
		for next := range schedule(seed, sorts) {
			if faults = append(faults, next); len(faults) == 500 {
				break
			}
		}
		return faults
	}
	dealt := deal(7)
	require.Equal(t, fmt.Sprint(dealt), fmt.Sprint(deal(7)))
	require.NotEqual(t, fmt.Sprint(dealt), fmt.Sprint(deal(8)))
	first := map[*sort]bool{}
	for _, each := range dealt[:len(sorts)] {
		first[each.sort] = true
	}
	require.Len(t, first, len(sorts), "it begins with one of each sort")
}
