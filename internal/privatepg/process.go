package privatepg

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	stopLimit   = time.Minute
	maxLogBytes = 16 << 20
	tailBytes   = 1500
)

// watchdogScript interrupts its process group once its input closes, which happens however its parent ends.
const watchdogScript = `trap '' INT TERM HUP; read -r _; kill -INT 0`

// process is one of PostgreSQL's programs, in a process group that a watchdog leads.
// Being in a group of its own also keeps a terminal's Ctrl-C from it, so it stops after its clients.
type process struct {
	cmd      *exec.Cmd
	logPath  string
	logStart int64
	done     chan struct{}
	err      error // Valid once done is closed.
}

func (r *runner) start(program string, args ...string) (*process, error) {
	log, logStart, err := openLog(r.layout.log())
	if err != nil {
		return nil, fmt.Errorf("open the database log: %w", err)
	}
	defer log.Close()

	cmd := exec.Command(filepath.Join(r.binDir, program), args...) //nolint:noctx // It is ended by stop.
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	// Neither upkeep's secrets nor the user's PG* variables are passed on.
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	if r.enclosed {
		home, err := os.Open(r.layout.home())
		if err != nil {
			return nil, fmt.Errorf("open the database folder: %w", err)
		}
		defer home.Close()
		cmd.ExtraFiles = []*os.File{home}
	}

	group, dismiss, err := startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("start the database's watchdog: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.account, Setpgid: true, Pgid: group}
	if err := cmd.Start(); err != nil {
		dismiss()
		if r.account != nil {
			return nil, fmt.Errorf("start PostgreSQL as uid %d, since it refuses root: %w", r.account.Uid, err)
		}
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	p := &process{cmd: cmd, logPath: log.Name(), logStart: logStart, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.err = cmd.Wait()
		dismiss()
	}()
	return p, nil
}

func startWatchdog() (group int, dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", watchdogScript) //nolint:noctx // It is ended by dismiss.
	cmd.Dir, cmd.Env = "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	leash, err := cmd.StdinPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	return cmd.Process.Pid, func() {
		_ = leash.Close()
		_ = cmd.Wait()
	}, nil
}

// openLog returns the log and its size, after setting a large one aside.
func openLog(path string) (*os.File, int64, error) {
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > maxLogBytes {
		if err := os.Rename(path, path+".1"); err != nil {
			return nil, 0, err
		}
		size = 0
	}
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return log, size, err
}

// stop asks for a fast shutdown, then for an immediate one. Neither loses a commit.
func (p *process) stop() error {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT} {
		_ = p.cmd.Process.Signal(signal) // Fails only if it has ended.
		select {
		case <-p.done:
			return nil
		case <-time.After(stopLimit):
		}
	}
	return fmt.Errorf("PostgreSQL (pid %d) does not stop; see %s", p.cmd.Process.Pid, p.logPath)
}

func (p *process) failure() error {
	cause := cmp.Or(p.err, errors.New("exit status 0"))
	return fmt.Errorf("%s ended (%w); the end of %s:\n%s", p.cmd.Path, cause, p.logPath, p.logTail())
}

// metPredecessor goes by the log because every refusal has the same exit status. LC_ALL fixes its language.
func (p *process) metPredecessor() bool {
	tail := p.logTail()
	return strings.Contains(tail, `" already exists`) || strings.Contains(tail, "pre-existing shared memory block")
}

func (p *process) logTail() string {
	log, err := os.Open(p.logPath)
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	end, _ := log.Seek(0, io.SeekEnd)
	tail, _ := io.ReadAll(io.NewSectionReader(log, max(p.logStart, end-tailBytes), tailBytes))
	return strings.TrimSpace(string(tail))
}
