package automation_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clocktest "k8s.io/utils/clock/testing"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/testing/scyllatest"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

func awaitSuccesses(t *testing.T, server *upkeeptest.Server, count int) []*pb.Operation {
	return upkeeptest.Await(t, "operations to succeed", func(ctx context.Context) ([]*pb.Operation, error) {
		page, err := server.ListOperations(ctx, &pb.ListOperationsRequest{State: pb.OperationStatus_SUCCEEDED})
		return page.GetOperations(), err
	}, func(ops []*pb.Operation) bool { return len(ops) >= count })
}

func TestARingChangeLeadsToOneCleanupOfEachOldNode(t *testing.T) {
	t.Parallel()
	cluster := scyllatest.New(t, scyllatest.Options{Nodes: 3, TableTime: 10 * time.Millisecond})
	server := upkeeptest.Start(t, upkeeptest.Options{})
	server.MustApply(`
- {kind: Backend, name: ring, spec: {discover: true, requestsPerSecond: 1000, scylla: {endpoints: [%q]}}}
- {kind: Budget, name: one, spec: {selector: "*", maxBusy: 1}}
- {kind: Remedy, name: clean, spec: {selector: "*", when: {condition: ScyllaCleanupNeeded, status: "True", for: 100ms}, template: {steps: [{scyllaCleanup: {}}]}}}`,
		cluster.Node(0).URL)
	awaitAffected := func() {
		upkeeptest.Await(t, "no node to need a cleanup", func(ctx context.Context) (*pb.Remedy, error) {
			return server.GetRemedy(ctx, &pb.GetRemedyRequest{Name: "clean"})
		}, func(remedy *pb.Remedy) bool {
			return remedy.GetStatus().GetTargetCount() >= 3 && remedy.GetStatus().GetAffected() == 0
		})
	}
	awaitAffected()
	added := cluster.AddNode("NORMAL")
	awaitSuccesses(t, server, 3)
	awaitAffected()
	for index := range 3 {
		require.Empty(t, cluster.Node(index).Unclean())
		require.Len(t, cluster.Node(index).Started(), 3, "each of its tables once")
	}
	require.Empty(t, added.Started())
	require.Equal(t, 1, cluster.MostAtOnce())
}

func TestAnAlertSetsAConditionThatARemedyActsOn(t *testing.T) {
	t.Parallel()
	server := upkeeptest.Start(t, upkeeptest.Options{})
	server.MustApply(`
- {kind: Target, name: a, spec: {aliases: [a.example.com]}}
- {kind: Remedy, name: fix, spec: {selector: "*", when: {condition: DiskFailing, status: "True"}, template: {steps: [{sleep: {duration: 0s}}]}}}`)
	send := func(query string, alerts ...string) (int, string) {
		body := `{"version": "4", "receiver": "upkeep", "alerts": [` + strings.Join(alerts, ",") + `]}`
		return post(t, "http://"+server.HTTPAddr+"/hooks/alertmanager"+query, body, "Authorization", "Bearer "+upkeeptest.Token)
	}
	const firing = `{"status": "firing", "labels": {"alertname": "DiskFailing", "instance": "a.example.com:9100"}, "annotations": {"summary": "sda\u001b[0m"}}`
	resolved := strings.Replace(firing, "firing", "resolved", 1)
	condition := func() *pb.Condition { return fleet.FindCondition(server.Target("a").GetConditions(), "DiskFailing") }

	for bad, cause := range map[string]string{
		`{"status": "loud"}`: "alerts[1].status", `{"status": "firing"}`: "alertname", `7`: "not an Alertmanager webhook",
		`{"status": "firing", "labels": {"alertname": "AgentAvailable", "target": "a"}}`: "itself",
	} {
		status, said := send("", firing, bad)
		require.Equal(t, http.StatusBadRequest, status)
		require.Contains(t, said, cause)
	}
	status, _ := post(t, "http://"+server.HTTPAddr+"/hooks/alertmanager", `{"alerts": [`+firing+`]}`)
	require.Equal(t, http.StatusUnauthorized, status)
	require.Nil(t, condition())

	status, said := send("", resolved, firing, `{"status": "firing", "labels": {"alertname": "X", "node": "stranger"}}`)
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, said, "stranger")
	require.Equal(t, []string{fleet.True, `sda\x1b[0m`}, []string{condition().GetStatus(), condition().GetMessage()})
	require.Equal(t, "remedy/fix", awaitSuccesses(t, server, 1)[0].GetStatus().GetRequester())

	send("?ttl=50ms", resolved)
	server.AwaitTarget("a", func(status *pb.TargetStatus) bool {
		return fleet.FindCondition(status.GetConditions(), "DiskFailing").GetReason() == "Expired"
	})
}

func TestAScheduleFiresOnceAcrossReplicas(t *testing.T) {
	t.Parallel()
	clock := clocktest.NewFakeClock(time.Date(2027, 3, 14, 6, 0, 0, 0, time.UTC))
	one := upkeeptest.Start(t, upkeeptest.Options{Clock: clock})
	two := upkeeptest.Start(t, upkeeptest.Options{Clock: clock, DatabaseURL: one.DatabaseURL})
	const file = `{kind: Schedule, name: s, spec: {cron: "30 2 * * *", timeZone: America/New_York, rollout: {targets: [a], parallel: %d, template: {steps: [{sleep: {duration: 0s}}]}}}}`
	one.MustApply("{kind: Target, name: a}")
	one.MustApply(file, 1)
	preview, err := two.PreviewSchedule(t.Context(), &pb.PreviewScheduleRequest{Name: "s", Count: 2})
	require.NoError(t, err)
	require.Equal(t, "2027-03-14T07:00:00Z 2027-03-15T06:30:00Z", fleet.FormatTime(preview.GetTimes()[0].AsTime())+" "+fleet.FormatTime(preview.GetTimes()[1].AsTime()))

	clock.Step(time.Hour - time.Second)
	two.MustApply(file, 2)
	clock.Step(time.Second)
	two.MustApply(file, 3)
	two.AwaitRolloutState("s-20270314-0700", pb.RolloutStatus_SUCCEEDED)
	one.Stop()
	two.MustApply("{kind: Operation, name: probe, spec: {target: a, steps: [{sleep: {duration: 0s}}]}}")
	require.Len(t, awaitSuccesses(t, two, 2), 2, "the new leader has run, and made nothing more")
	rollouts, err := two.ListRollouts(t.Context(), &pb.ListRolloutsRequest{})
	require.NoError(t, err)
	require.Len(t, rollouts.GetRollouts(), 1)
}

// A dry run does all that an apply does and then takes it back, so nothing reaches for the backends that they name.
func TestEveryExampleAppliesAsItIs(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	server := upkeeptest.Start(t, upkeeptest.Options{})
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		reply, err := server.Apply(t.Context(), &pb.ApplyRequest{ValidateOnly: true, Files: []*pb.ApplyRequest_File{{Name: file, Content: content}}})
		require.NoError(t, err)
		require.NotEmpty(t, reply.GetResults(), file)
	}
}
