// Package operating tests what the person who runs a server uses: metrics, logs, traces, the doctor and backups.
package operating

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

func TestMain(m *testing.M) { upkeeptest.Main(m) }

// doomed fails twice, by a timeout, and gives up.
const doomed = `
kind: Target
name: lone
spec: {}
---
kind: Operation
name: doomed
spec:
  target: lone
  retry: {maxAttempts: 2, initialBackoff: 1ms}
  steps: [{sleep: {duration: 1h}, timeout: 20ms}]
`

// upkeep runs the real binary, and gives all that it printed and its exit code.
func upkeep(t *testing.T, args ...string) (string, int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), upkeeptest.Binary(t), args...)
	command.Env = append(os.Environ(), "UPKEEP_BOOTSTRAP_TOKEN="+upkeeptest.Token)
	out, err := command.CombinedOutput()
	require.NotNil(t, command.ProcessState, "%v", err)
	return string(out), command.ProcessState.ExitCode()
}

func mustUpkeep(t *testing.T, args ...string) string {
	t.Helper()
	out, code := upkeep(t, args...)
	require.Zero(t, code, out)
	return out
}

// get takes further headers as names and values.
func get(t *testing.T, server *upkeeptest.Server, path, token string, headers ...string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+server.HTTPAddr+path, nil)
	require.NoError(t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(body)
}

func viewerToken(t *testing.T, server *upkeeptest.Server) string {
	t.Helper()
	made, err := server.CreateToken(t.Context(), &pb.CreateTokenRequest{Token: &pb.Token{Name: "viewer", Role: pb.Token_VIEWER}})
	require.NoError(t, err)
	return made.GetSecret()
}
