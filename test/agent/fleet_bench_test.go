package agent_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	upkeep "github.com/upkeep/upkeep/clients/go"
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

var (
	agentCount = flag.Int("agents", 5000, "how many agents BenchmarkFleet simulates")
	restTime   = flag.Duration("rest", time.Minute, "how long BenchmarkFleet measures the server at rest")
)

// simulated speaks the agent's protocol on a connection of its own, with the agent's pings and delays. Its host is a
// flag.
type simulated struct {
	target   string
	reported *atomic.Int64 // counts the streams on which an agent has first reported

	mu     sync.Mutex
	stream pb.AgentService_AttendClient
	checks []*pb.HostCheck
	broken bool
}

func (s *simulated) run(ctx context.Context, client pb.AgentServiceClient) {
	for delay := 100 * time.Millisecond; ctx.Err() == nil; delay = min(2*delay, 2*time.Second) {
		if stream, err := client.Attend(ctx); err == nil {
			s.attend(stream)
		}
		time.Sleep(delay/2 + rand.N(delay/2))
	}
}

// attend ignores the errors of Send, since Recv has them too.
func (s *simulated) attend(stream pb.AgentService_AttendClient) {
	_ = stream.Send(hello(s.target))
	for {
		message, err := stream.Recv()
		if err != nil {
			return
		}
		s.mu.Lock()
		if checks := message.GetChecks(); checks != nil {
			s.stream, s.checks = stream, checks.GetChecks()
			s.report()
			s.reported.Add(1)
		}
		if order := message.GetOrder(); order != nil {
			update := &pb.AttendRequest_Update{Key: order.GetKey(), Status: &pb.OrderStatus{State: pb.OrderStatus_SUCCEEDED}}
			_ = stream.Send(&pb.AttendRequest{Message: &pb.AttendRequest_Update_{Update: update}})
		}
		s.mu.Unlock()
	}
}

func (s *simulated) report() {
	for _, check := range s.checks {
		findings := &pb.HostFindings{RolloutUid: check.GetRolloutUid(), Generation: check.GetGeneration()}
		for _, kind := range []string{"Raid", "Filesystem", "Mount", "Sysctl"} {
			findings.Conditions = append(findings.Conditions,
				&pb.Condition{Type: kind + fleet.Available, Status: fleet.True, Reason: fleet.AsExpected},
				&pb.Condition{Type: kind + fleet.Progressing, Status: fleet.False, Reason: fleet.AsExpected},
				&pb.Condition{Type: kind + fleet.Degraded, Status: fleet.StatusOf(s.broken && kind == "Raid"), Reason: "Simulated"})
		}
		_ = s.stream.Send(&pb.AttendRequest{Message: &pb.AttendRequest_Findings{Findings: findings}})
	}
}

func (s *simulated) setBroken(broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = broken
	s.report()
}

func startFleet(b *testing.B, server *upkeeptest.Server, reported *atomic.Int64) []*simulated {
	agents := make([]*simulated, *agentCount)
	var file strings.Builder
	for index := range agents {
		agents[index] = &simulated{target: fmt.Sprint("db-", index), reported: reported}
		fmt.Fprintf(&file, "---\n{kind: Target, name: %s, labels: {role: db}}\n", agents[index].target)
	}
	server.MustApply(file.String())
	join := pb.NewAgentServiceClient(server.As(createToken(b, server, &pb.Token{Name: "join", Role: pb.Token_JOIN})).Conn())
	pings := upkeep.WithDialOptions(grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second, Timeout: 10 * time.Second}))
	var enrolling errgroup.Group
	enrolling.SetLimit(100)
	for _, agent := range agents {
		enrolling.Go(func() error {
			own, err := join.Enrol(b.Context(), &pb.EnrolRequest{Target: agent.target})
			if err != nil {
				return err
			}
			client, err := upkeep.Dial(server.GRPCAddr, own.GetSecret(), pings)
			if err == nil {
				b.Cleanup(func() { _ = client.Close() })
				go agent.run(b.Context(), pb.NewAgentServiceClient(client.Conn()))
			}
			return err
		})
	}
	require.NoError(b, enrolling.Wait())
	return agents
}

// usage reads a process's CPU time, and its resident memory now and at its peak, in MB.
func usage(b *testing.B, pid int) (cpu time.Duration, resident, peak float64) {
	number := func(file, after string, field int) float64 {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
		require.NoError(b, err)
		_, rest, _ := strings.Cut(string(content), after)
		value, err := strconv.ParseFloat(strings.Fields(rest)[field], 64)
		require.NoError(b, err)
		return value
	}
	const userTicks, systemTicks, tick = 11, 12, 10 * time.Millisecond
	cpu = time.Duration(number("stat", ") ", userTicks)+number("stat", ") ", systemTicks)) * tick
	return cpu, number("status", "VmRSS:", 0) * 1024 / 1e6, number("status", "VmHWM:", 0) * 1024 / 1e6
}

// BenchmarkFleet measures the real server under many agents and one standing rollout. Run it with -benchtime 1x.
func BenchmarkFleet(b *testing.B) {
	server := upkeeptest.StartProcess(b, upkeeptest.Options{})
	var reported atomic.Int64
	agents := startFleet(b, server.Server, &reported)
	server.MustApply(strings.Replace(disks, "standing: true", "standing: true, parallel: 100%%", 1), oneDisk)
	awaitRollout(server.Server, fleet.Available, fleet.True)

	before, _, _ := usage(b, server.PID())
	time.Sleep(*restTime)
	after, resident, _ := usage(b, server.PID())
	b.ReportMetric(float64(after-before)/float64(*restTime), "cores-at-rest")
	b.ReportMetric(resident, "MB-at-rest")

	var delays []time.Duration
	for round := range 20 {
		began, broken := time.Now(), round%2 == 0
		agents[round/2%len(agents)].setBroken(broken)
		awaitRollout(server.Server, fleet.Degraded, fleet.StatusOf(broken))
		delays = append(delays, time.Since(began))
	}
	b.ReportMetric(float64(slices.Max(delays).Milliseconds()), "ms-worst-report-to-condition")
	_, _, peak := usage(b, server.PID())
	b.ReportMetric(peak, "MB-peak")

	for _, restart := range []struct {
		name string
		end  func()
	}{{"sigterm", server.Stop}, {"kill", server.Kill}} {
		restart.end()
		reported.Store(0)
		began := time.Now()
		server.Start()
		upkeeptest.Await(b, "every agent to be back", func(context.Context) (int64, error) { return reported.Load(), nil },
			func(count int64) bool { return count >= int64(len(agents)) })
		awaitRollout(server.Server, fleet.Available, fleet.True)
		b.ReportMetric(time.Since(began).Seconds(), "s-all-back-after-"+restart.name)
	}

	// Only a leader can set an operation off, and one has taken over once this has run.
	server.MustApply("{kind: Operation, name: probe, spec: {target: db-0, steps: [{sleep: {duration: 0s}}]}}")
	server.AwaitState("probe", pb.OperationStatus_SUCCEEDED)
	require.Equal(b, len(agents)+1, operationsMade(b, server.Server), "a restart set operations off")
	b.ReportMetric(0, "ns/op")
}
