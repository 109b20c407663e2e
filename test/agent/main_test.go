// Package agent_test runs the real server and the real agent as processes, and judges by what happened on the host.
package agent_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/testing/agenttest"
	"github.com/upkeep/upkeep/internal/testing/hosttest"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

func TestMain(m *testing.M) { os.Exit(hosttest.Main(func() int { return upkeeptest.Run(m) })) }

// shortLease spares tests the wait for the lease of a server that they have killed.
var shortLease = upkeeptest.Options{Flags: []string{"--lease", "3s"}}

func startServer(t *testing.T, targets ...string) *upkeeptest.Server {
	t.Parallel()
	server := upkeeptest.Start(t, upkeeptest.Options{})
	addTargets(server, targets...)
	return server
}

func addTargets(server *upkeeptest.Server, names ...string) {
	for _, name := range names {
		server.MustApply("{kind: Target, name: %s, labels: {role: db}}", name)
	}
}

func eventually(t testing.TB, what string, read func() string, wanted string) {
	t.Helper()
	upkeeptest.Await(t, what+" to hold "+wanted, func(context.Context) (string, error) { return read(), nil },
		func(text string) bool { return strings.Contains(text, wanted) })
}

func awaitFile(t *testing.T, agent *agenttest.Agent, name, wanted string) {
	t.Helper()
	eventually(t, name, func() string { return agent.Read(name) }, wanted)
}

func logsOf(t *testing.T, server *upkeeptest.Server, operation string) string {
	stream, err := server.ReadLogs(t.Context(), &pb.ReadLogsRequest{Name: operation})
	require.NoError(t, err)
	var text strings.Builder
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		require.NoError(t, err)
		text.WriteString(chunk.GetText())
	}
}

// cli runs the command line, and gives its output and exit code.
func cli(t *testing.T, server *upkeeptest.Server, args ...string) (string, int) {
	command := exec.CommandContext(t.Context(), upkeeptest.Binary(t), args...)
	command.Env = append(os.Environ(), "UPKEEP_ADDR="+server.GRPCAddr, "UPKEEP_TOKEN="+upkeeptest.Token)
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

func conditionIs(conditions []*pb.Condition, conditionType, status string) bool {
	return fleet.FindCondition(conditions, conditionType).GetStatus() == status
}

func awaitSilence(server *upkeeptest.Server, target string) {
	server.AwaitTarget(target, func(status *pb.TargetStatus) bool {
		return !status.GetAgent().GetConnected() && status.GetHealth() == pb.TargetStatus_UNKNOWN
	})
}
