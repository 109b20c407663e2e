// Package statetest has a state.Store in memory, for unit tests that must move the clock or hold a replica back.
package statetest

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
	fakeclock "k8s.io/utils/clock/testing"

	"github.com/upkeep/upkeep/internal/state"
)

// Store is one replica. It hears of what others commit only when it reads or writes, which is as late as any may.
type Store struct {
	*shared
	world       *state.World
	applied     int
	subscribers []func(*state.World, []state.Change)
}

type shared struct {
	// Time stands still until it is stepped.
	Time    *fakeclock.FakeClock
	mu      sync.Mutex
	journal []state.Change
}

// NewStore makes an empty store. It keeps records, but no operations.
func NewStore() *Store {
	return &Store{shared: &shared{Time: fakeclock.NewFakeClock(time.Now())}, world: state.NewWorld()}
}

// Replica makes another replica of the same state.
func (s *Store) Replica() *Store { return &Store{shared: s.shared, world: state.NewWorld()} }

// Update implements state.Store.
func (s *Store) Update(ctx context.Context, fn func(*state.Tx) error) error {
	return s.Read(ctx, func(w *state.World) error {
		tx := state.Begin(w, nil, s.Time.Now())
		start := tx.Savepoint()
		if err := fn(tx); err != nil {
			tx.RollbackTo(start)
			return err
		}
		s.journal = append(s.journal, tx.Changes...)
		s.catchUp()
		return nil
	})
}

// Read implements state.Store.
func (s *Store) Read(_ context.Context, fn func(*state.World) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	return fn(s.world)
}

func (s *Store) catchUp() {
	changes := s.journal[s.applied:]
	s.applied = len(s.journal)
	for _, change := range changes {
		s.world.SetRecord(change.Kind, change.Name, change.New)
	}
	s.publish(changes)
}

func (s *Store) publish(changes []state.Change) {
	for _, subscriber := range s.subscribers {
		if subscriber != nil {
			subscriber(s.world, changes)
		}
	}
}

// Reload shows subscribers all contents as removed and added, as a replica does that has fallen far behind.
func (s *Store) Reload() {
	s.Peek(func(w *state.World) {
		var removed []state.Change
		for change := range w.Contents() {
			removed = append(removed, state.Change{Kind: change.Kind, Name: change.Name, Old: change.New})
		}
		s.publish(slices.AppendSeq(removed, w.Contents()))
	})
}

// Peek implements state.Store.
func (s *Store) Peek(fn func(*state.World)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn(s.world)
}

// Subscribe implements state.Store.
func (s *Store) Subscribe(fn func(*state.World, []state.Change)) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := len(s.subscribers)
	s.subscribers = append(s.subscribers, fn)
	return func() { s.Peek(func(*state.World) { s.subscribers[index] = nil }) }
}

// Clock implements state.Store.
func (s *Store) Clock() clock.Clock { return s.Time }
