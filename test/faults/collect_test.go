//go:build faults

package faults

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"

	upkeep "github.com/upkeep/upkeep/clients/go"
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/test/faults/history"
)

// listAll reads every page of a list.
func listAll[Request any, Reply upkeep.Page, Item any](
	c *client, method rpc[Request, Reply], request func(token string) Request, items func(Reply) []Item,
) (all []Item) {
	for token, more := "", true; more; more = token != "" {
		reply, ok := call(c, method, request(token))
		require.True(c.t, ok, "no answer to %T", request(token))
		all, token = append(all, items(reply)...), reply.GetNextPageToken()
	}
	return all
}

// collect adds upkeep's last word and the backends' ledgers to what the clients have recorded.
func (c *client) collect() *history.History {
	const pageSize = 1000
	operations := listAll(c, api.ListOperations, func(token string) *pb.ListOperationsRequest {
		return &pb.ListOperationsRequest{PageSize: pageSize, PageToken: token}
	}, (*pb.ListOperationsResponse).GetOperations)
	rollouts := listAll(c, api.ListRollouts, func(token string) *pb.ListRolloutsRequest {
		return &pb.ListRolloutsRequest{PageSize: pageSize, PageToken: token}
	}, (*pb.ListRolloutsResponse).GetRollouts)
	events := listAll(c, api.ListEvents, func(token string) *pb.ListEventsRequest {
		return &pb.ListEventsRequest{PageSize: pageSize, PageToken: token}
	}, (*pb.ListEventsResponse).GetEvents)
	attempts := map[string][]*pb.Attempt{}
	for _, op := range operations {
		attempts[op.GetName()] = listAll(c, api.ListAttempts, func(token string) *pb.ListAttemptsRequest {
			return &pb.ListAttemptsRequest{Name: op.GetName(), PageSize: 3, PageToken: token}
		}, (*pb.ListAttemptsResponse).GetAttempts)
	}
	for watcher := range replicaCount { // one that never gets there is the checker's to report
		c.record.await(c.ctx, func() bool {
			seen := c.record.history.Watches[watcher]
			return len(seen) > 0 && seen[len(seen)-1].ID >= events[len(events)-1].GetId()
		})
	}

	c.record.mu.Lock()
	defer c.record.mu.Unlock()
	h := c.record.history
	h.Watches, h.Rollouts, h.LostReplies = slices.Clone(h.Watches), map[string]string{}, map[string]int{}
	for _, event := range events {
		h.Log = append(h.Log, eventOf(event))
	}
	for _, rollout := range rollouts {
		h.Rollouts[rollout.GetName()] = rollout.GetStatus().GetState().String()
	}
	owners := map[cleanup]string{}
	for _, op := range operations {
		h.Operations = append(h.Operations, operationOf(op, attempts[op.GetName()]))
		owners[cleanup{keyspaceOf(cmp.Or(op.GetStatus().GetRollout(), op.GetName())), op.GetSpec().GetTarget()}] = op.GetName()
	}
	for to, count := range c.record.lostReplies {
		h.LostReplies[owners[to]] = count
	}
	ledger, _ := os.ReadFile(filepath.Join(c.commands, "ledger")) // with none, the run has done too little
	h.Runs = slices.Concat(h.Runs, commandRuns(string(ledger)), c.receiver.runs())
	for index := range scyllaPool.size {
		h.Runs = append(h.Runs, cleanupRuns(c.scylla.Node(index), scyllaPool.target(index), owners)...)
	}
	return &h
}

func operationOf(op *pb.Operation, attempts []*pb.Attempt) history.Operation {
	status := op.GetStatus()
	final := history.Operation{
		Name: op.GetName(), Target: op.GetSpec().GetTarget(), Rollout: status.GetRollout(), State: status.GetState().String(),
		Disruptive: status.GetDisruptive(), ErrorCount: int(status.GetErrorCount()), Interruptions: int(status.GetInterruptionCount()),
		LastError: status.GetLastError().GetMessage(),
	}
	for _, attempt := range attempts {
		final.Attempts = append(final.Attempts, history.Attempt{Number: int(attempt.GetNumber()), Failed: attempt.GetOutcome() == pb.Attempt_FAILED})
	}
	for _, step := range slices.Concat(op.GetSpec().GetSteps(), op.GetSpec().GetFinally()) {
		switch {
		case step.GetCommand() != nil:
			final.Steps = append(final.Steps, step.GetCommand().GetArgs()[0])
		case step.GetWebhook() != nil:
			final.Steps = append(final.Steps, step.GetWebhook().GetJob())
		case step.GetScyllaCleanup() != nil:
			final.Steps = append(final.Steps, tables...)
		}
	}
	return final
}

// soFar gives the webhook's ledger and the log as one watcher has it, which need no answer from upkeep.
func (s *site) soFar() *history.History {
	part := &history.History{Runs: s.receiver.runs()}
	s.record.add(func(h *history.History) {
		for _, seen := range h.Watches[0] {
			part.Log = append(part.Log, seen.Event)
		}
	})
	return part
}
