package fleet

import (
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

// The roles that a target can have.
const (
	RoleScylla     = "scylla"
	RoleKubernetes = "kubernetes"
	RoleIronic     = "ironic"
	RoleAgent      = "agent"
)

// ServingConditions names, for each role that serves, the condition that says whether it does.
var ServingConditions = map[string]string{
	RoleScylla:     "ScyllaAvailable",
	RoleKubernetes: "KubernetesAvailable",
	RoleAgent:      "AgentAvailable",
}

// Keys of a target's `status.changes`. While one is set, no success puts the target back in service.
const (
	ChangeCordon   = "cordon"
	ChangePowerOff = "powerOff"
)

// FactPowerOffTime is the key, in a target's facts, of when the power-off in its changes was confirmed, in RFC 3339.
const FactPowerOffTime = "powerOffTime"

// BindingOf gives a target's node in a role, or nil if it has none. What the spec says wins over what discovery
// found, and the node's id is kept only while the two agree.
func BindingOf(target *pb.Target, role string) *pb.Binding {
	var found *pb.Binding
	for _, binding := range target.GetStatus().GetBindings() {
		if binding.GetRole() == role {
			found = binding
		}
	}
	backend, node := DeclaredNode(target, role)
	if node == "" || (found.GetBackend() == backend && (found.GetNode() == node || found.GetNodeId() == node)) {
		return found
	}
	return &pb.Binding{Role: role, Backend: backend, Node: node}
}

// DeclaredNode gives the backend and the node that a target's spec names for a role.
func DeclaredNode(target *pb.Target, role string) (backend, node string) {
	switch spec := target.GetSpec(); role {
	case RoleScylla:
		if spec.GetScylla().GetEndpoint() == "" {
			return spec.GetScylla().GetBackend(), spec.GetScylla().GetHostId()
		}
		return spec.GetScylla().GetBackend(), spec.GetScylla().GetEndpoint()
	case RoleKubernetes:
		return spec.GetKubernetes().GetBackend(), spec.GetKubernetes().GetNode()
	case RoleIronic:
		return spec.GetIronic().GetBackend(), spec.GetIronic().GetNode()
	}
	return "", ""
}

// HasRole says whether a target has a role. It has an agent once one has connected.
func HasRole(target *pb.Target, role string) bool {
	if role == RoleAgent {
		return target.GetStatus().GetAgent() != nil
	}
	return BindingOf(target, role) != nil
}

// Retired says whether a target has left the fleet.
func Retired(target *pb.Target) bool { return target.GetStatus().GetRetireTime() != nil }

// Health works out whether a target serves, from the conditions that its serving roles last reported.
func Health(target *pb.Target) pb.TargetStatus_Health {
	var roles, up, down int
	for role, conditionType := range ServingConditions {
		if !HasRole(target, role) {
			continue
		}
		roles++
		switch FindCondition(target.GetStatus().GetConditions(), conditionType).GetStatus() {
		case True:
			up++
		case False:
			down++
		}
	}
	switch {
	case up == roles:
		return pb.TargetStatus_UP
	case down > 0 && up == 0:
		return pb.TargetStatus_DOWN
	}
	return pb.TargetStatus_UNKNOWN
}
