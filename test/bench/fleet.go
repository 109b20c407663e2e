package main

import (
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/storagepb"
)

const (
	usualTargets = 10_000
	budgets      = 100
	// atOnce is how much may be under way: River's workers, and the sum of the budgets' maxBusy.
	atOnce    = 5000
	applySize = 10_000
)

// site is a server with a fleet in 100 groups, each under a budget that admits no disruptive work.
type site struct {
	*server
	targets int
}

func targetName(index int) string { return fmt.Sprintf("node-%06d", index) }

func operationName(index int) string { return fmt.Sprintf("op-%08d", index) }

func (r *rig) newSite(targets int, flags ...string) site {
	s := site{r.serve(r.newDatabase(), flags...), targets}
	s.applyMany(budgets, func(index int) fleet.Resource {
		group := strconv.Itoa(index)
		return &pb.Budget{Name: "group-" + group, Spec: &pb.BudgetSpec{Selector: "group=" + group, MaxBusy: strconv.Itoa(atOnce / budgets), MaxUnavailable: "0"}}
	})
	s.addTargets(targets)
	return s
}

func (s *server) addTargets(count int) {
	s.applyMany(count, func(index int) fleet.Resource {
		return &pb.Target{Name: targetName(index), Labels: map[string]string{"group": strconv.Itoa(index % budgets)}, Spec: &pb.TargetSpec{}}
	})
}

func (s *server) applyMany(count int, resource func(index int) fleet.Resource) {
	for from := 0; from < count; from += applySize {
		request := &pb.ApplyRequest{}
		for index := from; index < min(from+applySize, count); index++ {
			request.Resources = append(request.Resources, fleet.Wrap(resource(index)))
		}
		got(s.Apply(s.ctx, request))
	}
}

func sleepFor(duration time.Duration) *pb.OperationSpec {
	return &pb.OperationSpec{Steps: []*pb.Step{{Action: &pb.Step_Sleep{Sleep: &pb.Sleep{Duration: durationpb.New(duration)}}}}}
}

// nextOperation does nothing, on the next target in turn.
func (s site) nextOperation() *pb.Operation {
	op := &pb.Operation{Name: operationName(s.operations), Spec: sleepFor(0)}
	op.Spec.Target = targetName(s.operations % s.targets)
	s.operations++
	return op
}

func (s site) submit(count int) {
	s.applyMany(count, func(int) fleet.Resource { return s.nextOperation() })
}

// submitBlocked adds work that the budgets hold back for ever. Each round of the fleet has a label of its own.
func (s site) submitBlocked(count int) {
	s.applyMany(count, func(index int) fleet.Resource {
		op := s.nextOperation()
		op.Labels, op.Spec.Disruptive = map[string]string{"wave": strconv.Itoa(index / s.targets)}, new(true)
		return op
	})
}

func (s *server) idle() bool {
	return len(got(s.ListOperations(s.ctx, &pb.ListOperationsRequest{Unfinished: true, PageSize: 1})).GetOperations()) == 0
}

func (s *server) awaitSuccess(name string) (op *pb.Operation) {
	s.await(name, func() bool {
		op = got(s.GetOperation(s.ctx, &pb.GetOperationRequest{Name: name}))
		return op.GetStatus().GetEndTime() != nil
	})
	expect(op.GetStatus().GetState() == pb.OperationStatus_SUCCEEDED, "%s ended as %v", name, op.GetStatus())
	return op
}

func (s *server) expectSucceeded(count int) {
	s.db.expectRows("finished_operations WHERE state = 'SUCCEEDED'", count)
	for _, stored := range ask[[][]byte](s.db, "SELECT array_agg(progress) FROM finished_operations") {
		var progress storagepb.Progress
		must(proto.Unmarshal(stored, &progress))
		expect(progress.GetLastAttempt().GetOutcome() == pb.Attempt_SUCCEEDED, "an operation has no attempt that succeeded: %v", &progress)
	}
	s.db.expectRows("events WHERE kind = 'Operation' AND type IN ('Created', 'AttemptStarted', 'Succeeded')", 3*count)
}
