package fleet

import (
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

// AgentConnected says whether a live replica holds a stream from a target's agent.
func AgentConnected(target *pb.Target) bool {
	return FindCondition(target.GetStatus().GetConditions(), ServingConditions[RoleAgent]).GetStatus() == True
}

// OfTarget gives a record that is kept under a target's name, or nil if it is of an earlier target of that name.
func OfTarget[R interface{ GetTargetUid() string }](record R, target *pb.Target) R {
	if target == nil || record.GetTargetUid() != target.GetUid() {
		var none R
		return none
	}
	return record
}
