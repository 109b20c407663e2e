package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/driver/drivertest"
	"github.com/upkeep/upkeep/internal/driver/webhook"
)

const token = "a-test-token"

func startReceiver(t *testing.T) string {
	receiver := newReceiver(t.Context(), "testdata", token)
	server := httptest.NewServer(receiver.routes())
	t.Cleanup(receiver.running.Wait)
	t.Cleanup(server.Close)
	return server.URL
}

// record is the folder in which testdata/work notes what it does, and looks for what it is told.
type record string

func (r record) has(name string) bool {
	_, err := os.Stat(filepath.Join(string(r), name))
	return err == nil
}

func (r record) processes() []string {
	content, _ := os.ReadFile(filepath.Join(string(r), "started"))
	return strings.Fields(string(content))
}

func (r record) running() bool {
	for _, text := range r.processes() {
		if pid, err := strconv.Atoi(text); err == nil && syscall.Kill(pid, 0) == nil {
			return true
		}
	}
	return false
}

func TestContract(t *testing.T) {
	drivertest.Contract(t, func(t *testing.T) drivertest.Subject {
		folder := t.TempDir()
		work := record(folder)
		tell := func(name string) { require.NoError(t, os.WriteFile(filepath.Join(folder, name), nil, 0o600)) }
		backend := &pb.WebhookBackend{Endpoint: startReceiver(t), TokenSecret: "token"}
		return drivertest.Subject{
			Setup: drivertest.Setup{
				Target:   &pb.Target{Name: folder},
				Backends: []*pb.Backend{{Name: "ops", Spec: &pb.BackendSpec{Type: &pb.BackendSpec_Webhook{Webhook: backend}}}},
				Secrets:  map[string]string{"token": token}, Clock: drivertest.QuickClock(),
			},
			Driver:  webhook.New(),
			Step:    &pb.Step{Action: &pb.Step_Webhook{Webhook: &pb.Webhook{Backend: "ops", Job: "work"}}},
			Done:    func() bool { return work.has("done") },
			Starts:  func() int { return len(work.processes()) },
			Running: work.running,
			Finish:  func() { tell("finish") },
			Fail: func() string {
				tell("fail")
				return "exit status 3: the BMC does not answer"
			},
		}
	})
}

func TestStartsThatMustDoNothing(t *testing.T) {
	address, folder := startReceiver(t), t.TempDir()
	call := func(method, path, job, epoch, bearer string) string {
		body := `{"job":"` + job + `","target":{"name":"` + folder + `"}}`
		request, err := http.NewRequestWithContext(t.Context(), method, address+"/jobs/"+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Upkeep-Epoch": {epoch}, "Authorization": {"Bearer " + bearer}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer func() { _ = response.Body.Close() }()
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.Status + " " + string(reply)
	}
	require.Contains(t, call("POST", "a/stop", "", "2", token), "STOPPED")
	require.Contains(t, call("PUT", "a", "work", "2", token), "STOPPED", "a start after its stop")
	require.Contains(t, call("PUT", "b", "work", "1", token), "409 Conflict")
	require.Contains(t, call("PUT", "b", "work", "2", "wrong"), "401 Unauthorized")
	require.Contains(t, call("PUT", "b", "work", "", token), "400 Bad Request")
	require.Contains(t, call("PUT", "b", "../jobs/count", "2", token), "not in the jobs folder")
	require.Contains(t, call("PUT", "b", "missing", "2", token), "422 Unprocessable")
	require.Contains(t, call("GET", "b", "", "2", token), "ABSENT")
}
