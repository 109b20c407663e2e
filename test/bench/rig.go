package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/upkeep/upkeep/internal/privatepg"
)

// patience bounds each wait, so that a run ends by itself.
const patience = 3 * time.Minute

// rig is what the measures share. As in a test, a failed check ends the measure, and cleanups run in reverse.
type rig struct {
	options
	ctx       context.Context
	cluster   *privatepg.Cluster
	admin     *database
	databases int
	cleanups  []func()
}

type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func got[T any](value T, err error) T {
	must(err)
	return value
}

func expect(holds bool, format string, args ...any) {
	if !holds {
		must(fmt.Errorf(format, args...))
	}
}

// scope runs fn, and then the cleanups that it added.
func (r *rig) scope(fn func()) {
	before := len(r.cleanups)
	defer func() {
		for _, cleanup := range slices.Backward(r.cleanups[before:]) {
			cleanup()
		}
		r.cleanups = r.cleanups[:before]
	}()
	fn()
}

func (r *rig) cleanup(fn func()) { r.cleanups = append(r.cleanups, fn) }

// try is scope, and gives the check that failed, if any.
func (r *rig) try(fn func()) (err error) {
	defer func() {
		switch panicked := recover().(type) {
		case nil:
		case failure:
			err = panicked.error
		default:
			panic(panicked)
		}
	}()
	r.scope(fn)
	return nil
}

func (r *rig) sleep(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-r.ctx.Done():
		must(r.ctx.Err())
	}
}

func (r *rig) await(what string, done func() bool) {
	for began := time.Now(); !done(); r.sleep(10 * time.Millisecond) {
		expect(time.Since(began) < patience, "gave up waiting for %s", what)
	}
}

func (r *rig) sized(count int) int { return count / r.shrink }

func (r *rig) tempDir() string {
	dir := got(os.MkdirTemp("", "upkeep-bench-"))
	r.cleanup(func() { _ = os.RemoveAll(dir) })
	must(os.Chmod(dir, 0o711)) // under root, PostgreSQL has another account
	return dir
}

// startPostgres leaves durability at its defaults: fsync, synchronous_commit and full_page_writes are on.
func (r *rig) startPostgres() {
	r.cluster = got(privatepg.Start(r.ctx, privatepg.Options{
		Dir: r.tempDir(), Logger: slog.New(slog.DiscardHandler),
		Settings: map[string]string{"shared_buffers": "1GB", "max_wal_size": "4GB"},
	}))
	r.cleanup(func() { _ = r.cluster.Stop() })
	r.admin = r.connect(r.cluster.URL())
}

type database struct {
	*pgxpool.Pool
	rig *rig
	url string
}

func (r *rig) connect(address string) *database {
	db := &database{Pool: got(pgxpool.New(r.ctx, address)), rig: r, url: address}
	r.cleanup(db.Close)
	return db
}

func (r *rig) newDatabase() *database {
	r.databases++
	name := fmt.Sprintf("bench_%d", r.databases)
	r.admin.run("CREATE DATABASE " + name)
	r.cleanup(func() { _, _ = r.admin.Exec(r.ctx, "DROP DATABASE "+name+" WITH (FORCE)") })
	address := got(url.Parse(r.cluster.URL()))
	address.Path = "/" + name
	return r.connect(address.String())
}

func (db *database) run(sql string) { got(db.Exec(db.rig.ctx, sql)) }

// settle does now what PostgreSQL would else do during a run, to one side and not the other.
func (db *database) settle() {
	db.run("VACUUM ANALYZE")
	db.run("CHECKPOINT")
}

func ask[T any](db *database, sql string) (value T) {
	must(db.QueryRow(db.rig.ctx, sql).Scan(&value))
	return value
}

// expectRows checks that work was really done.
func (db *database) expectRows(from string, wanted int) {
	found := ask[int](db, "SELECT count(*) FROM "+from)
	expect(found == wanted, "there are %d rows and not %d in %s", found, wanted, from)
}
