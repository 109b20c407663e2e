package main

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type noop struct{}

func (noop) Kind() string { return "noop" }

// peer is River, which is a library and so runs in this process.
type peer struct {
	*rig
	client  *river.Client[pgx.Tx]
	db      *database
	worked  atomic.Int64
	started chan time.Time
}

func (r *rig) startRiver() *peer {
	p := &peer{rig: r, db: r.newDatabase(), started: make(chan time.Time, 1)}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	driver := riverpgxv5.New(r.connect(p.db.url + "&pool_max_conns=20").Pool)
	got(got(rivermigrate.New(driver, &rivermigrate.Config{Logger: logger})).Migrate(r.ctx, rivermigrate.DirectionUp, nil))
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(p.work))
	p.client = got(river.NewClient(driver, &river.Config{
		Logger: logger, Workers: workers, FetchCooldown: 2 * time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: atOnce}},
	}))
	must(p.client.Start(r.ctx))
	r.cleanup(func() { _ = p.client.Stop(context.WithoutCancel(r.ctx)) })
	return p
}

func (p *peer) work(context.Context, *river.Job[noop]) error {
	select {
	case p.started <- time.Now():
	default:
	}
	p.worked.Add(1)
	return nil
}

func (p *peer) awaitCompleted(count int) {
	p.await("River's workers", func() bool { return p.worked.Load() >= int64(count) })
	p.await("River's completer", func() bool { return !ask[bool](p.db, "SELECT EXISTS (SELECT FROM river_job WHERE state = 'running')") })
}

func (p *peer) drain(count int) cost {
	paused, unsubscribe := p.client.Subscribe(river.EventKindQueuePaused)
	must(p.client.QueuePause(p.ctx, river.QueueDefault, nil))
	p.await("River's pause", func() bool { return len(paused) > 0 })
	unsubscribe()
	jobs := make([]river.InsertManyParams, count)
	for index := range jobs {
		jobs[index].Args = noop{}
	}
	got(p.client.InsertManyFast(p.ctx, jobs))
	p.db.settle()
	p.db.expectRows("river_job WHERE state = 'available'", count)
	defer debug.SetGCPercent(debug.SetGCPercent(200)) // the most that upkeep gives itself
	spent := p.costOf(count, func() {
		must(p.client.QueueResume(p.ctx, river.QueueDefault, nil))
		p.awaitCompleted(count)
	})
	p.db.expectRows("river_job WHERE state = 'completed'", count)
	return spent
}

func (p *peer) submitToStart() time.Duration {
	began := time.Now()
	got(p.client.Insert(p.ctx, noop{}, nil))
	var started time.Time
	select {
	case started = <-p.started:
	case <-time.After(patience):
	}
	expect(!started.IsZero(), "River did not start a job")
	return started.Sub(began)
}
