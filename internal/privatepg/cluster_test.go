package privatepg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const (
	patience      = 2 * time.Minute
	ownerVariable = "PRIVATEPG_TEST_OWNER_OF"
)

// TestMain doubles as the process that owns a cluster, for the tests that kill it.
func TestMain(m *testing.M) {
	dir := os.Getenv(ownerVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	cluster, err := Start(context.Background(), quick(dir))
	if err != nil {
		panic(err)
	}
	fmt.Println(cluster.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func quick(dir string) Options {
	return Options{Dir: dir, NoSync: true, NoDownload: true, Logger: slog.New(slog.DiscardHandler)}
}

func start(t *testing.T, dir string) *Cluster {
	t.Helper()
	cluster, err := Start(t.Context(), quick(dir))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Stop()) })
	return cluster
}

func execute(url, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func startOwner(t *testing.T, dir string) (kill func(), output *bufio.Reader) {
	t.Helper()
	owner := exec.Command(os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerVariable+"="+dir), os.Stderr
	_, err := owner.StdinPipe()
	require.NoError(t, err)
	stdout, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	kill = func() {
		_ = owner.Process.Kill()
		_ = owner.Wait()
	}
	t.Cleanup(kill)
	return kill, bufio.NewReader(stdout)
}

// Under root, the server's account may not enter this folder's parent.
func closedDir(t *testing.T, name string) string {
	t.Helper()
	parent := t.TempDir()
	require.NoError(t, os.Chmod(parent, 0o700))
	return filepath.Join(parent, name)
}

func TestLifeInAnAwkwardFolder(t *testing.T) {
	t.Parallel()
	dir := closedDir(t, `a, "b" & $c `+strings.Repeat("long", 30))
	first := start(t, dir)
	url := first.URL()
	require.NoError(t, execute(url, "CREATE TABLE kept ()"))
	require.Equal(t, url, RunningURL(dir))

	_, err := Start(t.Context(), quick(dir))
	require.ErrorIs(t, err, ErrInUse)
	require.NoError(t, execute(url, "TABLE kept"), "a refused start must not disturb the running server")

	require.NoError(t, first.Stop())
	require.Empty(t, RunningURL(dir))
	require.NoDirExists(t, first.socket)

	second := start(t, dir)
	require.NoError(t, execute(url, "TABLE kept"))

	killed := second.PID()
	require.Positive(t, killed)
	require.NoError(t, syscall.Kill(killed, syscall.SIGKILL))
	require.Eventually(t, func() bool { return second.PID() != killed && execute(url, "TABLE kept") == nil },
		patience, pollInterval, "the server was not started again")
}

func TestKilledOwnerLeavesNoServer(t *testing.T) {
	t.Parallel()
	dir := closedDir(t, "data")
	ready := func() (kill func(), url string) {
		kill, output := startOwner(t, dir)
		line, err := output.ReadString('\n')
		require.NoError(t, err)
		return kill, strings.TrimSpace(line)
	}

	kill, _ := startOwner(t, dir)
	require.Eventually(t, func() bool {
		begun, _ := filepath.Glob(filepath.Join(layout(dir).home(), "*", "PG_VERSION"))
		return len(begun) > 0
	}, patience, pollInterval)
	kill() // In the midst of initdb.

	kill, url := ready()
	require.NoError(t, execute(url, "CREATE TABLE kept ()"))
	kill()
	require.Eventually(t, func() bool { return layout(dir).postmaster().pid == 0 },
		patience, pollInterval, "only a clean shutdown removes postmaster.pid")

	kill, _ = ready()
	kill()
	require.NoError(t, execute(start(t, dir).URL(), "TABLE kept"), "a start right after the kill must wait its turn")
}

func TestFailedStartGivesTheCauseAndFreesTheFolder(t *testing.T) {
	t.Parallel()
	opts := quick(t.TempDir())
	opts.Settings = map[string]string{"no_such_setting": "1"}
	_, err := Start(t.Context(), opts)
	require.ErrorContains(t, err, `unrecognized configuration parameter "no_such_setting"`)
	require.NoError(t, start(t, opts.Dir).Stop())

	version := filepath.Join(layout(opts.Dir).data(), "PG_VERSION")
	for content, want := range map[string]string{"99\n": "needs PostgreSQL 99, which wrote its data", "": "damaged"} {
		require.NoError(t, os.WriteFile(version, []byte(content), 0o600))
		_, err = Start(t.Context(), quick(opts.Dir))
		require.ErrorContains(t, err, want)
	}
}

func TestSocketFolderThatOthersMayEnterIsRefused(t *testing.T) {
	t.Parallel()
	r := &runner{layout: layout(closedDir(t, "a,b"))}
	dir, err := r.socketDir()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.Remove(dir)) })

	require.NoError(t, os.Chmod(dir, 0o755))
	_, err = r.socketDir()
	require.ErrorContains(t, err, "not a private folder")
}
