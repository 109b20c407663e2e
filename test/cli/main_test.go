// Package cli_test runs the real binary's client commands against a real server.
package cli_test

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

func TestMain(m *testing.M) { upkeeptest.Main(m) }

const fleetFile = `
- {kind: Target, name: web-1, labels: {pool: web, rack: a}}
- {kind: Target, name: web-2, labels: {pool: web, rack: a}}
- {kind: Target, name: web-3, labels: {pool: web, rack: b}}
- {kind: Budget, name: one, spec: {selector: pool=web, maxUnavailable: 1}}
`

// failing is a sleep that fails at once, by its timeout.
const failing = "--set duration=1h --step-timeout 10ms "

// user is somebody at a shell, with an admin's token for a server that has three targets.
type user struct {
	*upkeeptest.Server
	t     *testing.T
	env   []string
	stdin string
}

func newUser(t *testing.T) *user {
	t.Parallel()
	server := upkeeptest.Start(t, upkeeptest.Options{})
	server.MustApply(fleetFile)
	return userOf(t, server)
}

func userOf(t *testing.T, server *upkeeptest.Server) *user {
	return &user{Server: server, t: t, env: []string{"UPKEEP_ADDR=" + server.GRPCAddr, "UPKEEP_TOKEN=" + upkeeptest.Token}}
}

func (u user) with(variables ...string) *user {
	u.env = slices.Concat(u.env, variables)
	return &u
}

func (u user) typing(stdin string) *user {
	u.stdin = stdin
	return &u
}

type buffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}

type process struct {
	*exec.Cmd
	t        *testing.T
	out, err buffer
}

// start runs the words of a line, followed by further arguments as they are.
func (u *user) start(line string, more ...string) *process {
	u.t.Helper()
	binary := upkeeptest.Binary(u.t)
	ctx, cancel := context.WithTimeout(u.t.Context(), upkeeptest.Patience)
	p := &process{Cmd: exec.CommandContext(ctx, binary, append(strings.Fields(line), more...)...), t: u.t}
	p.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.DataDir}, u.env...)
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(u.stdin), &p.out, &p.err
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of whoever runs the tests
	require.NoError(u.t, p.Start())
	u.t.Cleanup(func() {
		cancel()
		_ = p.Wait()
	})
	return p
}

func (p *process) said() string { return p.out.String() + p.err.String() }

// says waits until the process has printed some text.
func (p *process) says(text string) *process {
	p.t.Helper()
	upkeeptest.Await(p.t, text, func(context.Context) (string, error) { return p.said(), nil },
		func(said string) bool { return strings.Contains(said, text) })
	return p
}

func (p *process) signal(signal syscall.Signal) *process {
	require.NoError(p.t, p.Process.Signal(signal))
	return p
}

// exits waits for an exit code, and gives all that was printed.
func (p *process) exits(code int) string {
	p.t.Helper()
	_ = p.Wait()
	require.Equal(p.t, code, p.ProcessState.ExitCode(), "%v printed:\n%s", p.Args[1:], p.said())
	require.NotContains(p.t, p.said(), "DATA RACE") // the detector changes only an exit code of 0
	return p.said()
}

// ok runs a command that must succeed, and gives its standard output.
func (u *user) ok(line string, more ...string) string {
	u.t.Helper()
	p := u.start(line, more...)
	p.exits(0)
	return p.out.String()
}
