package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// job is both the record of a job and the reply that describes it.
type job struct {
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
	Done    int64  `json:"done,omitempty"`
	Total   int64  `json:"total,omitempty"`
	Store   string `json:"store"`

	stop context.CancelFunc
}

// receiver keeps its records in memory. Its store is new at each start, which tells upkeep that they were lost.
type receiver struct {
	newContext           func() (context.Context, context.CancelFunc)
	folder, token, store string
	running              sync.WaitGroup

	mu    sync.Mutex
	epoch int64
	jobs  map[string]*job
}

// newReceiver makes a receiver whose jobs are killed when ctx ends.
func newReceiver(ctx context.Context, folder, token string) *receiver {
	return &receiver{
		newContext: func() (context.Context, context.CancelFunc) { return context.WithCancel(ctx) },
		folder:     folder, token: token, store: rand.Text(), jobs: map[string]*job{},
	}
}

func (r *receiver) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /jobs/{key}", r.handle(func(string, []byte) error { return nil }))
	mux.Handle("PUT /jobs/{key}", r.handle(r.start))
	mux.Handle("POST /jobs/{key}/stop", r.handle(r.stop))
	return mux
}

// handle checks the token and the epoch, acts under the lock, and replies with the job's status.
func (r *receiver) handle(act func(key string, body []byte) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		if subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+r.token)) != 1 {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		body, readErr := io.ReadAll(http.MaxBytesReader(w, request.Body, 1<<20))
		epoch, epochErr := strconv.ParseInt(request.Header.Get("Upkeep-Epoch"), 10, 64)
		if err := cmp.Or(readErr, epochErr); err != nil {
			http.Error(w, "a body of at most 1 MiB and an Upkeep-Epoch are needed: "+err.Error(), http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.epoch = max(r.epoch, epoch); epoch < r.epoch {
			http.Error(w, fmt.Sprintf("epoch %d is older than %d", epoch, r.epoch), http.StatusConflict)
			return
		}
		key := request.PathValue("key")
		if err := act(key, body); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(cmp.Or(r.jobs[key], &job{State: "ABSENT", Store: r.store})) //nolint:errchkjson // upkeep asks again
	}
}

// start runs the executable with the target's name as its argument, and the whole request on its standard input.
func (r *receiver) start(key string, body []byte) error {
	if r.jobs[key] != nil { // a repeat, or the stop came first
		return nil
	}
	var request struct {
		Job    string `json:"job"`
		Target struct {
			Name string `json:"name"`
		} `json:"target"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(r.folder, request.Job))
	if err != nil || !filepath.IsLocal(request.Job) {
		return fmt.Errorf("%q is not in the jobs folder", request.Job)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()

	ctx, stop := r.newContext()
	command := exec.CommandContext(ctx, path, request.Target.Name)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(body), input, input
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	if err := command.Start(); err != nil {
		stop()
		_ = output.Close()
		return err
	}
	started := &job{State: "RUNNING", Store: r.store, stop: stop}
	r.jobs[key] = started
	r.running.Go(func() {
		defer stop()
		var reading sync.WaitGroup
		reading.Go(func() { r.follow(started, output) })
		err := command.Wait()
		_ = command.Cancel() // a job has ended only when nothing of it runs
		reading.Wait()
		r.end(started, err, ctx.Err() != nil)
	})
	return nil
}

// follow shows each line of output as the job's message. A line that begins as "2/5" also sets its progress.
func (r *receiver) follow(started *job, output io.ReadCloser) {
	defer func() { _ = output.Close() }()
	for lines := bufio.NewReader(output); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		var done, total int64
		r.mu.Lock()
		started.Message = string(line)
		if _, err := fmt.Sscanf(started.Message, "%d/%d", &done, &total); err == nil {
			started.Done, started.Total = done, total
		}
		r.mu.Unlock()
	}
}

func (r *receiver) end(ended *job, err error, stopped bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		ended.State = "SUCCEEDED"
	case stopped:
		ended.State = "STOPPED"
	default:
		ended.State, ended.Message = "FAILED", fmt.Sprintf("%v: %s", err, ended.Message)
	}
}

// stop leaves a record even of a job that it has never seen, so that a start which is still on its way does nothing.
func (r *receiver) stop(key string, _ []byte) error {
	if r.jobs[key] == nil {
		r.jobs[key] = &job{State: "STOPPED", Store: r.store, stop: func() {}}
	}
	r.jobs[key].stop()
	return nil
}
