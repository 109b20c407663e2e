package store

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/upkeep/upkeep/internal/state"
)

// StageSize is the fewest changes that are worth statements of their own.
const StageSize = 250

// staging is the part of a transaction that has been sent ahead of its commit.
type staging struct {
	until   state.Savepoint
	journal []byte     // protobuf messages that are joined read as one
	sent    chan error // of the last part; nil if none is under way
	err     error
}

// wait returns once the connection is free. It gives the first error of any part.
func (s *staging) wait() error {
	if s.sent != nil {
		s.err, s.sent = cmp.Or(s.err, <-s.sent), nil
	}
	return s.err
}

// Stage has the database begin on what a transaction has done so far, while the caller works out the rest. Nothing is
// seen until Commit, which also gives any error. It does nothing without Lock, or for only a few changes.
func (w *Writer) Stage(ctx context.Context, tx *state.Tx) {
	s := &w.staged
	changes := tx.ChangesSince(s.until)
	if !w.locked || changes < StageSize || s.err != nil {
		return
	}
	rows, journal, err := encode(tx.World, tx.Since(s.until))
	if s.err = err; err != nil {
		return
	}
	batch := &pgx.Batch{}
	rows.queue(batch, tx.Now)
	previous, sent := s.sent, make(chan error, 1)
	s.until, s.journal, s.sent = tx.Savepoint(), append(s.journal, journal...), sent
	go func() {
		var err error
		if previous != nil {
			err = <-previous
		}
		if err == nil {
			err = w.send(ctx, changes, batch)
		}
		sent <- err
	}()
}

// afterStaged queries on a writer's connection once that is free.
type afterStaged struct{ writer *Writer }

func (a afterStaged) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := a.writer.staged.wait(); err != nil {
		return nil, err
	}
	return a.writer.conn.Query(ctx, sql, args...)
}
