// Package ironictest runs a real Ironic for tests. Only the hardware is scripted: the API, the locks and the state
// machine are Ironic's own.
package ironictest

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The user that a server with Options.Basic knows.
const (
	Username = "upkeep"
	Password = "correct horse battery"
)

const (
	pythonVariable = "UPKEEP_TEST_IRONIC_PYTHON"
	patience       = 3 * time.Minute
	pollInterval   = 50 * time.Millisecond
	// tether kills the server when its standard input closes, which it does however the test process ends.
	tether = `exec 3<&0; (read -r _ <&3; kill -9 0) & "$@"; kill -9 0`
	// hashPassword is as cheap as bcrypt can be, since Ironic checks the hash on every request.
	hashPassword = `import bcrypt, ironic.cmd, sys; print(bcrypt.hashpw(sys.argv[1].encode(), bcrypt.gensalt(4)).decode())`
)

var (
	//go:embed bench.py
	plugin string
	//go:embed ironic.conf
	configuration string
)

// Options says how a server differs from the default.
type Options struct {
	Basic            bool // ask for Username and Password
	NoAutomatedClean bool // skip automated cleaning for nodes that do not ask for it
	PageSize         int  // the most nodes in one page
}

// Server is a running Ironic. Tests can share one, each with nodes of its own.
type Server struct {
	URL string

	dir    string
	tether *os.File
	ended  chan struct{}
}

// Start starts a server, with the Python that UPKEEP_TEST_IRONIC_PYTHON names or else /usr/bin/python3.
func Start(options Options) (_ *Server, err error) {
	s := &Server{ended: make(chan struct{})}
	if s.dir, err = os.MkdirTemp("", "ironictest"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	hash, err := s.python("-c", hashPassword, Password).Output()
	if err != nil {
		return nil, fmt.Errorf("cannot import Ironic: %w\nInstall it, on Debian with\n"+
			"  apt-get install --no-install-recommends python3-ironic\nor name a Python that has it in %s", err, pythonVariable)
	}
	if err := s.writeFiles(options, string(hash)); err != nil {
		return nil, err
	}
	if output, err := s.ironic("dbsync", "create_schema").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("create Ironic's schema: %w\n%s", err, output)
	}
	if err := s.launch(); err != nil {
		return nil, err
	}
	return s, s.awaitConductor()
}

// Stop kills the server and removes its files.
func (s *Server) Stop() {
	if s.tether != nil {
		_ = s.tether.Close()
		<-s.ended
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Server) python(args ...string) *exec.Cmd {
	command := exec.Command(cmp.Or(os.Getenv(pythonVariable), "/usr/bin/python3"), args...)
	command.Dir, command.Env = s.dir, append(os.Environ(), "PYTHONPATH="+s.dir, "XDG_CACHE_HOME="+s.dir)
	return command
}

func (s *Server) ironic(program string, args ...string) *exec.Cmd {
	return s.python(append([]string{"bench.py", program, "--config-file", filepath.Join(s.dir, "ironic.conf")}, args...)...)
}

func (s *Server) writeFiles(options Options, hash string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	s.URL = "http://" + listener.Addr().String()
	settings := map[string]string{
		"dir": s.dir, "port": port, "auth": "noauth", "clean": strconv.FormatBool(!options.NoAutomatedClean),
		"page": strconv.Itoa(cmp.Or(options.PageSize, 1000)),
	}
	if options.Basic {
		settings["auth"] = "http_basic"
	}
	errs := []error{listener.Close(), os.Mkdir(filepath.Join(s.dir, "bench-1.dist-info"), 0o700)}
	for name, content := range map[string]string{
		"bench.py":                   plugin,
		"ironic.conf":                os.Expand(configuration, func(key string) string { return settings[key] }),
		"users":                      Username + ":" + hash,
		"bench-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: bench\nVersion: 1\n",
		"bench-1.dist-info/entry_points.txt": "[ironic.hardware.interfaces.deploy]\nbench = bench:Deploy\n" +
			"[ironic.hardware.interfaces.power]\nbench = bench:Power\n",
	} {
		errs = append(errs, os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600))
	}
	return errors.Join(errs...)
}

func (s *Server) launch() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	input, held, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	server := s.ironic("singleprocess")
	command := exec.Command("sh", append([]string{"-c", tether, "ironic"}, server.Args...)...)
	command.Dir, command.Env, command.Stdin, command.Stdout, command.Stderr = server.Dir, server.Env, input, log, log
	// The tether kills its whole process group, so that must be its own.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return errors.Join(err, held.Close())
	}
	s.tether = held
	go func() {
		_ = command.Wait()
		close(s.ended)
	}()
	return nil
}

func (s *Server) awaitConductor() error {
	for limit := time.After(patience); ; {
		if status, body, _ := s.request(http.MethodGet, "/v1/drivers", nil); status == http.StatusOK && strings.Contains(string(body), "fake-hardware") {
			return nil
		}
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		select {
		case <-time.After(pollInterval):
			if !strings.Contains(string(log), "stopped conductor") { // the API outlives a conductor that cannot start
				continue
			}
		case <-s.ended:
			log, _ = os.ReadFile(filepath.Join(s.dir, "log"))
		case <-limit:
		}
		return fmt.Errorf("the Ironic server did not start; its log ends:\n%s", log[max(0, len(log)-3000):])
	}
}
