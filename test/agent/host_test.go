package agent_test

import (
	"context"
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

// disks gives up at once, so that only a changed finding can set off another try.
const disks = `{kind: Rollout, name: disks, spec: {selector: role=db, standing: true,
  template: {retry: {maxAttempts: 1, initialBackoff: 1ms}, steps: [{hostSetup: {%s}}]}}}`

const oneDisk = "filesystems: [{device: /dev/sdb, type: ext4}], mounts: [{device: /dev/sdb, mountPoint: /data}]"

func startHost(t *testing.T, server *upkeeptest.Server, target string, machine *hosttest.Machine) *agenttest.Agent {
	return agenttest.Start(t, server, target, agenttest.Options{Flags: []string{"--host-setup", "--host-root", machine.Root, "--recheck-interval", "200ms"}})
}

func awaitRollout(server *upkeeptest.Server, conditionType, status string) *pb.RolloutStatus {
	return server.AwaitRollout("disks", func(shown *pb.RolloutStatus) bool { return conditionIs(shown.GetConditions(), conditionType, status) })
}

// awaitGivingUp gives the cause once a member has failed for good.
func awaitGivingUp(server *upkeeptest.Server) string {
	status := server.AwaitRollout("disks", func(shown *pb.RolloutStatus) bool { return shown.GetCounts().GetFailed() == 1 })
	return fleet.FindCondition(status.GetConditions(), fleet.Degraded).GetMessage()
}

func operationsMade(t testing.TB, server *upkeeptest.Server) (count int) {
	for request := (&pb.ListOperationsRequest{PageSize: 1000}); ; {
		page, err := server.ListOperations(t.Context(), request)
		require.NoError(t, err)
		count += len(page.GetOperations())
		if request.PageToken = page.GetNextPageToken(); request.GetPageToken() == "" {
			return count
		}
	}
}

func TestThreeHostsOneFineOneLackingADeviceOneSilent(t *testing.T) {
	server := startServer(t, "a-silent", "fine", "lacking")
	machines, agents := map[string]*hosttest.Machine{}, map[string]*agenttest.Agent{}
	for _, name := range []string{"a-silent", "fine", "lacking"} {
		machines[name] = hosttest.New(t)
		machines[name].AddDisk("sdb", "")
		if name != "lacking" {
			machines[name].AddDisk("sdc", "")
		}
		agents[name] = startHost(t, server, name, machines[name])
	}
	server.MustApply(disks, "")
	awaitRollout(server, fleet.Available, fleet.True)
	agents["a-silent"].Kill()
	awaitSilence(server, "a-silent")

	server.MustApply(disks, "raids: [{name: data, level: RAID0, devices: {paths: [/dev/sdb, /dev/sdc]}}]")
	output, code := cli(t, server, "wait", "rollout/disks", "--for", "Available", "--fail-on", "Degraded")
	require.Equal(t, 1, code, output)
	require.Contains(t, output, "lacking: raid data: the device /dev/sdc does not exist")
	require.True(t, conditionIs(server.Target("lacking").GetConditions(), "RaidDegraded", fleet.True))
	require.True(t, conditionIs(server.Target("lacking").GetConditions(), fleet.Degraded, fleet.True))
	awaitGivingUp(server)

	machines["lacking"].AddDisk("sdc", "")
	status := server.AwaitRollout("disks", func(shown *pb.RolloutStatus) bool { return shown.GetCounts().GetSucceeded() == 2 })
	require.True(t, conditionIs(status.GetConditions(), fleet.Available, fleet.Unknown), "%v", status)
	require.Contains(t, status.GetSummary(), "2 reported, but not a-silent")

	agents["a-silent"].Start()
	output, code = cli(t, server, "wait", "rollout/disks", "--for", "Available", "--fail-on", "Degraded")
	require.Zero(t, code, output)
	for _, machine := range machines {
		require.Equal(t, []string{"create"}, machine.ArrayStarts())
	}
}

func TestAMountWaitsForItsPointToBeFreeAndDriftIsMendedWithinTheRules(t *testing.T) {
	server := startServer(t, "db-1")
	machine := hosttest.New(t)
	wanted, other := machine.AddDisk("sdb", ""), machine.AddDisk("sdc", "")
	machine.Run("mkfs.ext4", "-q", other)
	machine.Run("mount", "--mkdir", other, machine.Path("/data"))
	startHost(t, server, "db-1", machine)
	server.MustApply(disks, oneDisk)
	require.Contains(t, awaitGivingUp(server), other+" is mounted there")
	require.Equal(t, []string{other}, machine.MountedAt("/data", "SOURCE"))

	machine.Run("umount", machine.Path("/data"))
	awaitRollout(server, fleet.Available, fleet.True)
	require.Equal(t, []string{wanted}, machine.MountedAt("/data", "SOURCE"))

	server.MustApply(`{kind: Freeze, name: audit, spec: {selector: "*", reason: audit}}`)
	machine.Run("umount", machine.Path("/data"))
	status := awaitRollout(server, fleet.Available, fleet.False)
	require.Contains(t, status.GetConditions()[0].GetMessage(), "/dev/sdb is not mounted")
	require.EqualValues(t, 1, status.GetCounts().GetPending())
	_, err := server.DeleteFreeze(t.Context(), &pb.DeleteFreezeRequest{Name: "audit"})
	require.NoError(t, err)
	awaitRollout(server, fleet.Available, fleet.True)
	require.Equal(t, []string{wanted}, machine.MountedAt("/data", "SOURCE"))
	require.Equal(t, 3, operationsMade(t, server))
}

func TestADamagedXFSIsMountedOnceItIsRepairedAndARestartSetsOffNothing(t *testing.T) {
	t.Parallel()
	machine := hosttest.New(t)
	node := machine.AddXFSDisk("sdb")
	uuid := machine.Probe("/dev/sdb", "UUID")
	machine.DamageXFS("/dev/sdb")
	server := upkeeptest.StartProcess(t, shortLease)
	addTargets(server.Server, "db-1")
	startHost(t, server.Server, "db-1", machine)
	server.MustApply(disks, strings.Replace(oneDisk, "ext4", "xfs", 1))
	require.Contains(t, awaitGivingUp(server.Server), "mount /data: mount exited with status 32")

	connected := server.Target("db-1").GetAgent().GetConnectTime().AsTime()
	server.Restart()
	server.AwaitTarget("db-1", func(status *pb.TargetStatus) bool {
		return status.GetAgent().GetConnectTime().AsTime().After(connected)
	})
	server.MustApply("{kind: Operation, name: probe, spec: {target: db-1, steps: [{hostSetup: {}}]}}")
	server.AwaitState("probe", pb.OperationStatus_SUCCEEDED) // the agent repeats its findings before this ends
	require.Equal(t, 2, operationsMade(t, server.Server))

	upkeeptest.Await(t, "xfs_repair, which a check can make find the device busy",
		func(ctx context.Context) ([]byte, error) {
			return exec.CommandContext(ctx, "xfs_repair", node).CombinedOutput()
		},
		func([]byte) bool { return true })
	awaitRollout(server.Server, fleet.Available, fleet.True)
	require.Equal(t, []string{node}, machine.MountedAt("/data", "SOURCE"))
	require.Equal(t, uuid, machine.Probe("/dev/sdb", "UUID"), "it was formatted again")
}

func TestALoopDeviceIsBackAfterARebootWithoutTheServer(t *testing.T) {
	server := startServer(t, "db-1")
	machine := hosttest.New(t)
	agent := startHost(t, server, "db-1", machine)
	server.MustApply(disks, `loopDevices: [{name: a, imagePath: /a.img, size: 16Mi}],
  filesystems: [{device: /dev/loops/a, type: ext4}], mounts: [{device: /dev/loops/a, mountPoint: /data}]`)
	awaitRollout(server, fleet.Available, fleet.True)
	machine.Write("/data/precious", "kept")

	server.Stop()
	agent.PowerOff()
	machine.Reboot()
	agent.Launch()
	eventually(t, "the file", func() string { content, _ := os.ReadFile(machine.Path("/data/precious")); return string(content) }, "kept")
}

func TestAnAgentWithoutTheFlagIsDegraded(t *testing.T) {
	server := startServer(t, "db-1")
	agenttest.Start(t, server, "db-1", agenttest.Options{})
	server.MustApply(disks, "")
	require.Contains(t, awaitGivingUp(server), "db-1: the agent was started without --host-setup")
}

func TestTheExampleSetsAHostUp(t *testing.T) {
	server := startServer(t)
	machine := hosttest.New(t)
	machine.AddDisk("nvme0n1", "Boot Volume")
	machine.AddDisk("nvme1n1", "NVMe Instance Storage")
	machine.AddDisk("nvme2n1", "NVMe Instance Storage")
	machine.Write("/proc/sys/vm/swappiness", "0")
	server.MustApply("{kind: Target, name: db-1, labels: {tier: storage}}")
	startHost(t, server, "db-1", machine)
	for _, args := range [][]string{{"apply", "-f", "../../examples/disks.yaml"}, {"wait", "rollout/storage-volumes", "--fail-on", "Degraded"}} {
		output, code := cli(t, server, args...)
		require.Zero(t, code, output)
	}
	require.Equal(t, []string{"xfs"}, machine.MountedAt("/srv/fast", "FSTYPE"))
	require.Empty(t, machine.Probe("/dev/nvme0n1", "TYPE"))
}
