package pgtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/privatepg"
)

const (
	patience  = 5 * time.Minute
	dirFormat = "upkeep-pgtest-%d-"
)

// Options shapes a cluster of a test's own.
type Options struct {
	// Fsync makes commits as durable, and as slow, as in production.
	Fsync bool
	// TCP serves on a loopback port, so that a proxy can stand in between.
	TCP bool
	// Settings are PostgreSQL parameters.
	Settings map[string]string
}

// Cluster is a server that one test may stop and start. Its methods are not for concurrent use.
type Cluster struct {
	opts    privatepg.Options
	running *privatepg.Cluster
}

// NewCluster starts a cluster that is removed when the test ends.
func NewCluster(t testing.TB, opts Options) *Cluster {
	t.Helper()
	c := &Cluster{}
	t.Cleanup(func() { require.NoError(t, c.remove()) })
	require.NoError(t, c.create(opts), "start PostgreSQL")
	return c
}

// URL names the cluster's one database, which starts out empty. It stays the same across Stop and Start.
func (c *Cluster) URL() string { return c.running.URL() }

// Addr is the host and port of a cluster that has the TCP option.
func (c *Cluster) Addr() string { return fmt.Sprintf("127.0.0.1:%d", c.opts.Port) }

// Program is the path of one of PostgreSQL's programs, such as pg_dump, in the cluster's version.
func (c *Cluster) Program(name string) string { return filepath.Join(c.running.BinDir(), name) }

// Stop shuts the server down cleanly, which ends every connection.
func (c *Cluster) Stop(t testing.TB) {
	t.Helper()
	require.NoError(t, c.running.Stop())
}

// Crash ends the server without a checkpoint, so that the next Start has to recover.
func (c *Cluster) Crash(t testing.TB) {
	t.Helper()
	pid := c.running.PID()
	require.Positive(t, pid, "PostgreSQL is not running")
	require.NoError(t, syscall.Kill(pid, syscall.SIGQUIT))
	c.Stop(t)
}

// Start brings the server back after Stop or Crash, and returns once it accepts connections.
func (c *Cluster) Start(t testing.TB) {
	t.Helper()
	require.NoError(t, c.start())
}

func (c *Cluster) create(opts Options) error {
	removeAbandoned()
	dir, err := os.MkdirTemp("", fmt.Sprintf(dirFormat, os.Getpid()))
	if err != nil {
		return err
	}
	c.opts = privatepg.Options{
		Dir:      dir,
		NoSync:   !opts.Fsync,
		Settings: map[string]string{"max_connections": "300"},
		Logger:   slog.New(slog.DiscardHandler),
	}
	maps.Copy(c.opts.Settings, opts.Settings)
	// Under root the server has another account, which must get through.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	if opts.TCP {
		if c.opts.Port, err = freePort(); err != nil {
			return err
		}
	}
	return c.start()
}

func (c *Cluster) start() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	running, err := privatepg.Start(ctx, c.opts)
	if err == nil {
		c.running = running
	}
	return err
}

func (c *Cluster) remove() error {
	var err error
	if c.running != nil {
		err = c.running.Stop()
	}
	return errors.Join(err, os.RemoveAll(c.opts.Dir))
}

// removeAbandoned reclaims the folders of test processes that panicked or were killed.
func removeAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		var pid int
		if _, err := fmt.Sscanf(entry.Name(), dirFormat, &pid); err != nil || pid <= 0 {
			continue
		}
		if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
