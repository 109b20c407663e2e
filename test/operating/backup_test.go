package operating

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

// startAgent serves the target web, whose command `note` adds its argument to the file that the result reads.
func startAgent(t *testing.T, server *upkeeptest.Server) (notes func() []string) {
	t.Helper()
	dir := t.TempDir()
	commands, record := filepath.Join(dir, "commands"), filepath.Join(dir, "notes")
	require.NoError(t, os.Mkdir(commands, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(commands, "note"), []byte("#!/bin/sh\necho \"$1\" >>'"+record+"'\n"), 0o700))
	token, err := server.CreateToken(t.Context(), &pb.CreateTokenRequest{Token: &pb.Token{Name: "web", Role: pb.Token_AGENT, Target: "web"}})
	require.NoError(t, err)
	agent := exec.CommandContext(t.Context(), upkeeptest.Binary(t), "agent", "--target=web", "--commands", commands, "--state-dir", dir+"/state")
	agent.Env, agent.Stderr = append(os.Environ(), "UPKEEP_ADDR="+server.GRPCAddr, "UPKEEP_TOKEN="+token.GetSecret()), t.Output()
	require.NoError(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	return func() []string {
		content, err := os.ReadFile(record)
		require.NoError(t, err)
		return strings.Fields(string(content))
	}
}

// TestBackupAndRestore follows docs/operating.md.
func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	const note = "{kind: Operation, name: %[1]s, spec: {target: web, steps: [{command: {name: note, args: [%[1]s]}}]}}"
	server := upkeeptest.StartProcess(t, upkeeptest.Options{PrivateDatabase: true})
	on := func(command string, args ...string) []string {
		return append([]string{command, "--data-dir", server.DataDir}, args...)
	}
	unfreeze := func(name string) {
		_, err := server.DeleteFreeze(t.Context(), &pb.DeleteFreezeRequest{Name: name})
		require.NoError(t, err)
	}
	server.MustApply("{kind: Target, name: web, spec: {}}")
	notes := startAgent(t, server.Server)
	server.MustApply(note, "before")
	server.AwaitState("before", pb.OperationStatus_SUCCEEDED)
	server.MustApply("{kind: Freeze, name: wait, spec: {selector: '*'}}")
	server.MustApply(note, "between")

	dump := filepath.Join(t.TempDir(), "upkeep.dump")
	mustUpkeep(t, on("with-database", "pg_dump", "--format=custom", "--file", dump)...)
	out, code := upkeep(t, "with-database", "--database-url", "postgres:///elsewhere", "pg_dump")
	require.Equal(t, 2, code, out)

	// The backup knows neither of this work, nor of the epochs that the agent sees from here on.
	for range 2 {
		server.Stop()
		server.Start()
		server.MustApply("{kind: Target, name: web, spec: {}}")
	}
	unfreeze("wait")
	server.AwaitState("between", pb.OperationStatus_SUCCEEDED)
	server.Stop()
	require.NoError(t, os.RemoveAll(server.DataDir))

	mustUpkeep(t, on("with-database", "pg_restore", "--dbname=postgres", "--no-owner", "--single-transaction", dump)...)
	upkeeptest.Await(t, "the lease in the backup to expire", func(context.Context) (string, error) {
		out, _ := upkeep(t, on("migrate", "--restored")...)
		return out, nil
	}, func(out string) bool { return !strings.Contains(out, "holds the lease") })
	server.Start()

	require.Equal(t, pb.OperationStatus_SUCCEEDED, server.Operation("before").GetState())
	require.Len(t, server.Attempts("before"), 1)
	unfreeze("wait")
	blockers := server.Why("between").GetBlockers()
	require.NotEmpty(t, blockers)
	require.Equal(t, "freeze/restored-from-backup", blockers[0].GetResource())

	_, err := server.CancelOperation(t.Context(), &pb.CancelOperationRequest{Name: "between"})
	require.NoError(t, err)
	unfreeze("restored-from-backup")
	server.MustApply(note, "after")
	server.AwaitState("after", pb.OperationStatus_SUCCEEDED)
	require.Equal(t, []string{"before", "between", "after"}, notes())
}

func TestRestoredIsRefusedWhileAServerLeads(t *testing.T) {
	t.Parallel()
	server := upkeeptest.Start(t, upkeeptest.Options{})
	awaitSeries(t, server, map[string]float64{"leader": 1})
	out, code := upkeep(t, "migrate", "--restored", "--database-url", server.DatabaseURL)
	require.Equal(t, 1, code, out)
	require.Contains(t, out, "stop every server")
}
