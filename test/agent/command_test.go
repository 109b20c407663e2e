package agent_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/testing/agenttest"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

// wipe goes through two gates, each of which is a file that the test makes.
var wipe = agenttest.Options{Commands: map[string]string{"wipe": `
	pass() { until [ -e $1 ]; do [ -e wipe ] || exit 1; sleep 0.02; done; }
	echo $$ >> starts; echo one
	pass first; echo two; echo > halfway
	pass second; echo three; echo > done`}}

const wipeOperation = "{kind: Operation, name: wipe, spec: {target: db-1, steps: [{command: {name: wipe}}]}}"

func beginWipe(t *testing.T, server *upkeeptest.Server) {
	server.MustApply(wipeOperation)
	eventually(t, "the log", func() string { return logsOf(t, server, "wipe") }, "one\n")
}

func requireWipedOnce(t *testing.T, server *upkeeptest.Server, agent *agenttest.Agent) {
	t.Helper()
	status := server.AwaitState("wipe", pb.OperationStatus_SUCCEEDED)
	require.Len(t, strings.Fields(agent.Read("starts")), 1)
	require.FileExists(t, agent.Path("done"))
	require.Zero(t, status.GetErrorCount())
	require.EqualValues(t, 1, status.GetAttemptCount())
	require.Equal(t, "one\ntwo\nthree\n", logsOf(t, server, "wipe"))
}

func TestACommandRunsOnceThroughKillsOfTheAgentAndTheServer(t *testing.T) {
	t.Parallel()
	server := upkeeptest.StartProcess(t, shortLease)
	addTargets(server.Server, "db-1")
	agent := agenttest.Start(t, server.Server, "db-1", wipe)
	beginWipe(t, server.Server)

	agent.Kill()
	awaitSilence(server.Server, "db-1")
	agent.Write("first", "")
	awaitFile(t, agent, "halfway", "\n")
	agent.Start()
	eventually(t, "the log", func() string { return logsOf(t, server.Server, "wipe") }, "two\n")

	server.Kill()
	agent.Kill()
	agent.Write("second", "")
	awaitFile(t, agent, "done", "\n")
	server.Start()
	agent.Start()
	requireWipedOnce(t, server.Server, agent)
}

func TestAnAgentOnAFollowerOutlivesTheLeader(t *testing.T) {
	t.Parallel()
	leader := upkeeptest.StartProcess(t, shortLease)
	addTargets(leader.Server, "db-1")
	leader.MustApply("{kind: Operation, name: first, spec: {target: db-1, steps: [{sleep: {duration: 0s}}]}}")
	leader.AwaitState("first", pb.OperationStatus_SUCCEEDED)
	follower := upkeeptest.Start(t, upkeeptest.Options{DatabaseURL: leader.DatabaseURL})
	agent := agenttest.Start(t, follower, "db-1", wipe)
	beginWipe(t, leader.Server)

	leader.Kill()
	follower.AwaitOperation("wipe", func(status *pb.OperationStatus) bool { return status.GetAttempt().GetAdoptionCount() > 0 })
	agent.Write("first", "")
	agent.Write("second", "")
	requireWipedOnce(t, follower, agent)
}

func TestACancelWaitsForTheAgentToConfirmIt(t *testing.T) {
	server := startServer(t, "db-1")
	agent := agenttest.Start(t, server, "db-1", wipe)
	beginWipe(t, server)
	pid, err := strconv.Atoi(strings.TrimSpace(agent.Read("starts")))
	require.NoError(t, err)

	agent.Kill()
	_, err = server.CancelOperation(t.Context(), &pb.CancelOperationRequest{Name: "wipe"})
	require.NoError(t, err)
	status := server.AwaitOperation("wipe", func(status *pb.OperationStatus) bool { return status.GetStop().GetLastError() != nil })
	require.Equal(t, pb.OperationStatus_STOPPING, status.GetState())
	require.Contains(t, status.GetStop().GetLastError().GetMessage(), "the agent is not connected")
	require.NoError(t, syscall.Kill(pid, 0))

	agent.Start()
	server.AwaitState("wipe", pb.OperationStatus_CANCELLED)
	require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
}

func TestATimeoutStopsTheCommandBeforeItsRetry(t *testing.T) {
	server := startServer(t, "db-1")
	agent := agenttest.Start(t, server, "db-1", agenttest.Options{Commands: map[string]string{
		"hang": `if [ -e pid ]; then kill -0 $(cat pid) && echo > overlap; exit 0; fi; echo $$ > pid; exec sleep 600`,
	}})
	server.MustApply(`{kind: Operation, name: hang, spec: {target: db-1, retry: {initialBackoff: 1ms, maxAttempts: 0},
  steps: [{command: {name: hang}, timeout: 1s}]}}`)
	require.Equal(t, "Timeout", server.AwaitState("hang", pb.OperationStatus_SUCCEEDED).GetLastError().GetType())
	require.NoFileExists(t, agent.Path("overlap"))
}

func TestExit75WaitsWithNoErrorCounted(t *testing.T) {
	server := startServer(t, "db-1")
	agent := agenttest.Start(t, server, "db-1", agenttest.Options{Commands: map[string]string{
		"wipe": `[ -e idle ] || { echo a backup is running; exit 75; }`,
	}})
	server.MustApply(wipeOperation)
	eventually(t, "why", func() string { return server.Why("wipe").String() }, "a backup is running")
	agent.Write("idle", "")
	require.Zero(t, server.AwaitState("wipe", pb.OperationStatus_SUCCEEDED).GetErrorCount())
}

func TestARebootEndsOnlyWithANewBootID(t *testing.T) {
	server := startServer(t, "db-1")
	agent := agenttest.Start(t, server, "db-1", agenttest.Options{Commands: map[string]string{"reboot": "echo >> starts"}})
	server.MustApply("{kind: Operation, name: reboot, spec: {target: db-1, steps: [{command: {name: reboot, expectReboot: true}}]}}")
	eventually(t, "why", func() string { return server.Why("reboot").String() }, "waiting for the machine to reboot")
	agent.Reboot()
	server.AwaitState("reboot", pb.OperationStatus_SUCCEEDED)
	require.Equal(t, "\n", agent.Read("starts"))
}
