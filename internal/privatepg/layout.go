package privatepg

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	superuser     = "upkeep"
	defaultPort   = 5432
	dataName      = "data"
	stagingPrefix = "staging-"
)

// ErrInUse means that another process runs the cluster in that folder.
var ErrInUse = errors.New("another upkeep is using it")

// DefaultDataDir is /var/lib/upkeep for root, and a folder among the user's own data for anyone else.
// It is empty for a user without a home folder.
func DefaultDataDir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/upkeep"
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "upkeep")
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "upkeep")
	}
	return filepath.Join(home, ".local", "share", "upkeep")
}

// RunningURL connects to the cluster that some process runs in dir. It is empty if none is running.
func RunningURL(dir string) string {
	found := layout(dir).postmaster()
	if !found.ready || errors.Is(syscall.Kill(found.pid, 0), syscall.ESRCH) {
		return ""
	}
	return socketURL(found.socketDir, found.port)
}

// Exists reports whether a cluster has been created in dir.
func Exists(dir string) (bool, error) {
	major, err := layout(dir).major()
	return major != 0, err
}

func socketURL(dir, port string) string {
	return fmt.Sprintf("postgres://%s@/postgres?host=%s&port=%s&sslmode=disable", superuser,
		strings.ReplaceAll(url.QueryEscape(dir), "%2F", "/"), port)
}

// layout names the files of a cluster under the caller's folder.
type layout string

func newLayout(dir string) (layout, error) {
	if dir == "" {
		return "", errors.New("the private database needs a folder: set --data-dir, or give --database-url")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("data folder: %w", err)
	}
	// Others may pass through, because root runs the server under another account.
	if err := os.MkdirAll(dir, 0o711); err != nil { //nolint:gosec // See above.
		return "", fmt.Errorf("create the data folder (choose another with --data-dir): %w", err)
	}
	return layout(dir), nil
}

// home is the only folder that the server's account owns.
func (l layout) home() string { return filepath.Join(string(l), "postgres") }
func (l layout) data() string { return filepath.Join(l.home(), dataName) }
func (l layout) log() string  { return l.home() + ".log" }

// lock lasts until the file is closed or the process ends.
func (l layout) lock() (*os.File, error) {
	file, err := os.OpenFile(l.home()+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	}
	// A child that is being forked shares the previous holder's lock for a moment.
	for range 20 {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file, nil
		}
		time.Sleep(pollInterval)
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("data folder %s: %w; stop that one, or choose another --data-dir", l, ErrInUse)
	}
	return nil, fmt.Errorf("lock the data folder %s: %w", l, err)
}

// major is the PostgreSQL version that wrote the data, or 0 if there is no data.
func (l layout) major() (int, error) {
	if _, err := os.Stat(l.data()); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	path := filepath.Join(l.data(), "PG_VERSION")
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, fmt.Errorf("read the private database: %w", err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("the private database is damaged: %s holds no version; restore a backup", path)
	}
	return major, nil
}

// removeStaging only reclaims space, so it ignores errors.
func (l layout) removeStaging() {
	entries, _ := os.ReadDir(l.home())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagingPrefix) {
			_ = os.RemoveAll(filepath.Join(l.home(), entry.Name()))
		}
	}
}

// adopt makes a finished staging folder the cluster's data, durably.
func (l layout) adopt(staging string) error {
	if err := os.Rename(filepath.Join(l.home(), staging), l.data()); err != nil {
		return fmt.Errorf("create the private database: %w", err)
	}
	home, err := os.Open(l.home())
	if err != nil {
		return fmt.Errorf("create the private database: %w", err)
	}
	return errors.Join(home.Sync(), home.Close())
}

// postmaster is what a server says about itself in postmaster.pid.
type postmaster struct {
	pid             int
	port, socketDir string
	ready           bool
}

func (l layout) postmaster() postmaster {
	const pidLine, portLine, socketLine, statusLine = 0, 3, 4, 7
	text, _ := os.ReadFile(filepath.Join(l.data(), "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	pid, err := strconv.Atoi(lines[pidLine])
	if err != nil || pid <= 0 || len(lines) <= statusLine {
		return postmaster{}
	}
	return postmaster{
		pid:       pid,
		port:      lines[portLine],
		socketDir: lines[socketLine],
		ready:     strings.TrimSpace(lines[statusLine]) == "ready",
	}
}
