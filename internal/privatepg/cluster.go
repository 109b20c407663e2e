// Package privatepg runs a PostgreSQL server that belongs to one process and never outlives it.
package privatepg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	retryDelay   = 250 * time.Millisecond
	// A server that was killed, or whose owner was, blocks its successor until its last process has ended.
	predecessorLimit = 30 * time.Second
	maxRestartDelay  = 10 * time.Second
)

// Options says where and how a cluster runs. Only Dir is required.
type Options struct {
	// Dir gets the entries postgres, postgres.lock and postgres.log. It may hold other files too.
	Dir string
	// BinDir holds initdb and postgres. If empty, they are searched for, and downloaded as a last resort.
	BinDir string
	// NoDownload makes a missing PostgreSQL an error.
	NoDownload bool
	// DownloadURL is a mirror of the PostgreSQL release archives.
	DownloadURL string
	// NoSync gives up durability across a crash of the machine, for speed.
	NoSync bool
	// Port, if set, also opens this port on 127.0.0.1. It asks for no password, so it is for tests only.
	Port int
	// Settings are PostgreSQL parameters, such as max_connections.
	Settings map[string]string
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Cluster is a running server. If the server dies, the Cluster starts it again.
type Cluster struct {
	opts   Options
	layout layout
	runner *runner
	socket string

	stopped chan error
	stop    func() error
}

// Start creates the cluster if Dir has none, and returns once it accepts connections.
// The context bounds the start only.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	layout, err := newLayout(opts.Dir)
	if err != nil {
		return nil, err
	}
	lock, err := layout.lock()
	if err != nil {
		return nil, err
	}
	c := &Cluster{opts: opts, layout: layout, stopped: make(chan error, 1)}
	server, err := c.boot(ctx)
	if err != nil {
		return nil, errors.Join(err, c.release(lock))
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() { c.stopped <- c.supervise(ctx, server) }()
	c.stop = sync.OnceValue(func() error {
		cancel()
		return errors.Join(<-c.stopped, c.release(lock))
	})
	return c, nil
}

// URL connects to the cluster. It is the same after every start with the same options.
func (c *Cluster) URL() string {
	if c.opts.Port != 0 {
		return fmt.Sprintf("postgres://%s@127.0.0.1:%d/postgres?sslmode=disable", superuser, c.opts.Port)
	}
	return socketURL(c.socket, strconv.Itoa(defaultPort))
}

// BinDir is the folder of the PostgreSQL programs in use.
func (c *Cluster) BinDir() string { return c.runner.binDir }

// PID is the process id of the server, or 0 if there is none.
func (c *Cluster) PID() int { return c.layout.postmaster().pid }

// Stop shuts the server down cleanly and frees Dir. Calling it again does nothing.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) release(lock *os.File) error {
	if c.socket != "" && c.socket != c.layout.home() {
		_ = os.Remove(c.socket) // Fails only if a server still has its socket there.
	}
	return lock.Close()
}

func (c *Cluster) boot(ctx context.Context) (*process, error) {
	major, err := c.layout.major()
	if err != nil {
		return nil, err
	}
	binDir, err := findBinaries(ctx, c.opts, major)
	if err != nil {
		return nil, err
	}
	if c.runner, err = newRunner(ctx, c.layout, binDir); err != nil {
		return nil, err
	}
	if c.socket, err = c.runner.socketDir(); err != nil {
		return nil, err
	}
	if major == 0 {
		if err := c.initialize(ctx); err != nil {
			return nil, err
		}
	}
	return c.launch(ctx)
}

// initialize works in a staging folder, so that a start that is killed leaves no half-made cluster.
func (c *Cluster) initialize(ctx context.Context) error {
	c.opts.Logger.Info("creating a private PostgreSQL database", "dir", c.layout.data(), "programs", c.BinDir())
	// The name is new each time because the initdb of a killed start may still be at work.
	staging := stagingPrefix + strconv.FormatInt(time.Now().UnixNano(), 36)
	c.layout.removeStaging()
	args := []string{"-D", c.runner.path(staging), "-U", superuser, "-A", "trust", "-E", "UTF8", "--locale=C"}
	if c.opts.NoSync {
		args = append(args, "--no-sync")
	}
	initdb, err := c.runner.start("initdb", args...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return errors.Join(ctx.Err(), initdb.stop())
	case <-initdb.done:
	}
	if initdb.err != nil {
		return initdb.failure()
	}
	return c.layout.adopt(staging)
}

func (c *Cluster) arguments() []string {
	settings := map[string]string{
		"listen_addresses":        "",
		"port":                    strconv.Itoa(defaultPort),
		"unix_socket_directories": c.socket,
		"log_checkpoints":         "off",
	}
	if c.opts.Port != 0 {
		settings["listen_addresses"], settings["port"] = "127.0.0.1", strconv.Itoa(c.opts.Port)
	}
	if c.opts.NoSync {
		settings["fsync"], settings["full_page_writes"] = "off", "off"
	}
	maps.Copy(settings, c.opts.Settings)
	args := []string{"-D", c.runner.path(dataName)}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+settings[name])
	}
	return args
}

func (c *Cluster) launch(ctx context.Context) (*process, error) {
	giveUp := time.Now().Add(predecessorLimit)
	for {
		server, err := c.runner.start("postgres", c.arguments()...)
		if err != nil {
			return nil, err
		}
		if err = c.awaitReady(ctx, server); err == nil {
			return server, nil
		}
		if !server.metPredecessor() || time.Now().After(giveUp) || !sleep(ctx, retryDelay) {
			return nil, err
		}
	}
}

// awaitReady goes by postmaster.pid, since a connection could reach a predecessor that is still running.
func (c *Cluster) awaitReady(ctx context.Context, server *process) error {
	for {
		if found := c.layout.postmaster(); found.ready && found.pid == server.cmd.Process.Pid {
			return nil
		}
		select {
		case <-server.done:
			return server.failure()
		case <-ctx.Done():
			return errors.Join(ctx.Err(), server.stop())
		case <-time.After(pollInterval):
		}
	}
}

func (c *Cluster) supervise(ctx context.Context, server *process) error {
	for {
		select {
		case <-ctx.Done():
			return server.stop()
		case <-server.done:
		}
		if server = c.relaunch(ctx, server.failure()); server == nil {
			return nil
		}
	}
}

// relaunch returns nil only once ctx has ended.
func (c *Cluster) relaunch(ctx context.Context, cause error) *process {
	for delay := retryDelay; sleep(ctx, delay); delay = min(2*delay, maxRestartDelay) {
		c.opts.Logger.Error("the private PostgreSQL is down; starting it again", "cause", cause)
		server, err := c.launch(ctx)
		if err == nil {
			return server
		}
		cause = err
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
