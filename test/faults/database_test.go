//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/privatepg"
)

// skewedClock hides PostgreSQL's clock behind one that can be set. It starts hours away from the replicas' own, so any
// mixing of the two shows.
const skewedClock = `
	CREATE SCHEMA faults;
	CREATE TABLE faults.clock AS SELECT interval '0' AS step;
	CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql
		AS $$ SELECT pg_catalog.clock_timestamp() - interval '5 hours' + step FROM faults.clock $$;
	ALTER DATABASE postgres SET search_path = public, pg_catalog`

// database is a primary and its synchronous standby. Its methods are not for concurrent use.
type database struct{ primary, standby *host }

type host struct {
	dir, addr string
	running   *privatepg.Cluster
}

func newDatabase(t *testing.T) *database {
	newHost := func() *host {
		dir, err := os.MkdirTemp("", "upkeep-faults-database-")
		require.NoError(t, err)
		h := &host{dir: dir, addr: reserveAddr(t)}
		t.Cleanup(func() { require.NoError(t, errors.Join(h.stop(), os.RemoveAll(dir))) })
		require.NoError(t, os.Chmod(dir, 0o711)) // under root the server has another account
		return h
	}
	d := &database{newHost(), newHost()}
	require.NoError(t, d.primary.start(t.Context()))
	require.NoError(t, d.buildStandby(t.Context()))
	require.NoError(t, d.primary.execute(t.Context(), skewedClock))
	return d
}

// start leaves fsync off, as no fault ends the machine, and what a process has written outlives it.
func (h *host) start(ctx context.Context) error {
	running, err := privatepg.Start(ctx, privatepg.Options{
		Dir: h.dir, Port: int(netip.MustParseAddrPort(h.addr).Port()), NoSync: true, Logger: slog.New(slog.DiscardHandler),
		Settings: map[string]string{
			"synchronous_standby_names": "*", "wal_keep_size": "256MB", "wal_retrieve_retry_interval": "100ms", "shared_buffers": "32MB",
		},
	})
	if err == nil {
		h.running = running
	}
	return err
}

func (h *host) stop() error {
	if h.running == nil {
		return nil
	}
	return h.running.Stop()
}

// crash ends the server with no checkpoint and no wait for its standby.
func (h *host) crash() error {
	pid := h.running.PID()
	if pid <= 0 {
		return errors.New("PostgreSQL is not running")
	}
	return errors.Join(syscall.Kill(pid, syscall.SIGQUIT), h.stop())
}

func (h *host) execute(ctx context.Context, sql string, args ...any) error {
	conn, err := pgx.Connect(ctx, h.running.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql, args...)
	return errors.Join(err, conn.Close(ctx))
}

func (d *database) buildStandby(ctx context.Context) error {
	home := filepath.Join(d.standby.dir, "postgres")
	if err := os.RemoveAll(home); err != nil {
		return err
	}
	output, err := exec.CommandContext(ctx, filepath.Join(d.primary.running.BinDir(), "pg_basebackup"),
		"--dbname", d.primary.running.URL(), "--pgdata", filepath.Join(home, "data"),
		"--write-recovery-conf", "--checkpoint=fast", "--wal-method=fetch", "--no-sync", "--no-manifest").CombinedOutput()
	if err != nil {
		return fmt.Errorf("pg_basebackup: %w: %s", err, output)
	}
	return d.standby.start(ctx)
}

// awaitStandby makes a commit, which returns only once the standby has it and all before it.
func (d *database) awaitStandby(ctx context.Context) error {
	return d.primary.execute(ctx, `UPDATE faults.clock SET step = step`)
}

func (d *database) restart(ctx context.Context, end func(*host) error) error {
	if err := end(d.primary); err != nil {
		return err
	}
	if err := d.primary.start(ctx); err != nil {
		return err
	}
	return d.awaitStandby(ctx)
}

// promote loses the primary and its data for good, and makes a new standby in its place.
func (d *database) promote(ctx context.Context) error {
	if err := d.primary.crash(); err != nil {
		return err
	}
	d.primary, d.standby = d.standby, d.primary
	if err := d.primary.execute(ctx, `SELECT pg_promote()`); err != nil {
		return err
	}
	if err := d.buildStandby(ctx); err != nil {
		return err
	}
	return d.awaitStandby(ctx)
}

func (d *database) stepClock(ctx context.Context, to time.Duration) error {
	return d.primary.execute(ctx, `UPDATE faults.clock SET step = $1`, to)
}
