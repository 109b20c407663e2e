package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	startPatience = 3 * time.Minute // the first start may download PostgreSQL
	stopPatience  = 30 * time.Second
)

// site is a server and its agents, with all their files under one folder.
type site struct {
	binary, dir, token string
	httpAddr, grpcAddr string
	env                []string
	processes          []*process
}

type process struct {
	*exec.Cmd
	log   string
	ended chan struct{}
}

func newSite(binary string) (*site, error) {
	for _, needed := range []string{binary, examples} {
		if _, err := os.Stat(needed); err != nil {
			return nil, fmt.Errorf("run `make demo` at the top of the repository: %w", err)
		}
	}
	s := &site{binary: binary, token: rand.Text()}
	if err := s.pickAddresses(); err != nil {
		return nil, err
	}
	var err error
	if s.dir, err = os.MkdirTemp("", "upkeep-demo-"); err != nil {
		return nil, err
	}
	// The user's own settings must not point the demo at a real server or database.
	s.env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "UPKEEP_") && !strings.HasPrefix(variable, "UPKEEP_POSTGRES_")
	})
	s.env = append(s.env, "XDG_CONFIG_HOME="+s.path("config"), "UPKEEP_ADDR="+s.grpcAddr, "UPKEEP_TOKEN="+s.token)
	return s, os.Chmod(s.dir, 0o711) //nolint:gosec // under root, PostgreSQL runs as another user, who must pass through
}

// pickAddresses takes the usual ports if they are free, and else any.
func (s *site) pickAddresses() error {
	for usual, addr := range map[string]*string{"127.0.0.1:7470": &s.httpAddr, "127.0.0.1:7471": &s.grpcAddr} {
		var config net.ListenConfig
		listener, err := config.Listen(context.Background(), "tcp", usual)
		if err != nil {
			listener, err = config.Listen(context.Background(), "tcp", "127.0.0.1:0")
		}
		if err != nil {
			return err
		}
		defer listener.Close()
		*addr = listener.Addr().String()
	}
	return nil
}

func (s *site) path(parts ...string) string { return filepath.Join(s.dir, filepath.Join(parts...)) }

func (s *site) dashboard() string {
	return fmt.Sprintf("Open the dashboard at http://%s and sign in with this token:\n\n  %s\n", s.httpAddr, s.token)
}

func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.binary, args...)
	command.Env = slices.Clone(s.env)
	return command
}

// show runs a command as the user would.
func (s *site) show(ctx context.Context, args ...string) error {
	fmt.Println("\n$ upkeep " + strings.Join(args, " "))
	command := s.command(ctx, args...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("upkeep %s: %w", args[0], err)
	}
	return nil
}

// output runs a command out of sight.
func (s *site) output(ctx context.Context, args ...string) (string, error) {
	var complaints strings.Builder
	command := s.command(ctx, args...)
	command.Stderr = &complaints
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("upkeep %s: %w: %s", args[0], err, complaints.String())
	}
	return strings.TrimSpace(string(out)), nil
}

// start runs a process until close.
func (s *site) start(name string, env []string, args ...string) (*process, error) {
	p := &process{Cmd: s.command(context.Background(), args...), log: s.path(name + ".log"), ended: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.Stdout, p.Stderr, p.Env = log, log, append(p.Env, env...)
	if err := p.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.Wait() // its log says why
		close(p.ended)
	}()
	s.processes = append(s.processes, p)
	return p, nil
}

// await repeats a command until it prints what is wanted, unless the process that should bring that about ends first.
func (s *site) await(ctx context.Context, p *process, wanted string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	var last error
	for {
		out, err := s.output(ctx, args...)
		if err == nil && strings.Contains(out, wanted) {
			return nil
		}
		if ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-p.ended:
		case <-ctx.Done():
		}
		log, unread := os.ReadFile(p.log)
		return errors.Join(fmt.Errorf("upkeep %s did not come up:\n%s", p.Args[1], log), unread, last)
	}
}

func (s *site) startServer(ctx context.Context) error {
	server, err := s.start("server", []string{"UPKEEP_BOOTSTRAP_TOKEN=" + s.token},
		"serve", "--data-dir", s.path("data"), "--http-listen", s.httpAddr, "--grpc-listen", s.grpcAddr)
	if err != nil {
		return err
	}
	return s.await(ctx, server, "admin", "whoami", "--retry-for", "0s")
}

func (s *site) startAgents(ctx context.Context) error {
	if err := s.makeHosts(ctx); err != nil {
		return err
	}
	commands, err := filepath.Abs(filepath.Join(examples, "commands"))
	if err != nil {
		return err
	}
	join, err := s.output(ctx, "token", "create", "join", "--role", "join")
	if err != nil {
		return err
	}
	agents := make([]*process, len(hosts))
	for i, host := range hosts {
		env := []string{"UPKEEP_TOKEN=" + join, "DEMO_HOST=" + s.path(host), "DEMO_MIRROR=" + s.path("mirror")}
		if agents[i], err = s.start(host, env, "agent", "--target", host, "--commands", commands, "--state-dir", s.path(host, "agent")); err != nil {
			return err
		}
	}
	for i, host := range hosts {
		if err := s.await(ctx, agents[i], "connected: true", "get", "target", host, "-o", "yaml"); err != nil {
			return err
		}
	}
	return nil
}

// close stops the agents, then the server, and removes every file.
func (s *site) close() error {
	for _, p := range slices.Backward(s.processes) {
		_ = p.Process.Signal(syscall.SIGTERM) // it may have ended already
		select {
		case <-p.ended:
		case <-time.After(stopPatience):
			_ = p.Process.Kill()
			<-p.ended
		}
	}
	return os.RemoveAll(s.dir)
}
