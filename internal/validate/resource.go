package validate

import (
	"maps"
	"slices"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
)

// Resource checks a whole resource: all that Message does, and the rules that tie its fields together.
func Resource(resource fleet.Resource) error {
	if resource == nil {
		return fleet.Invalid("kind", "is required")
	}
	if resource.GetName() == "" {
		return fleet.Invalid("name", "is required")
	}
	if err := Message(resource); err != nil {
		return err
	}
	return fleet.Under("spec", checkSpec(resource))
}

func checkSpec(resource fleet.Resource) error {
	switch spec := fleet.Spec(resource).(type) {
	case *pb.BackendSpec:
		return checkBackend(spec)
	case *pb.TargetSpec:
		return checkTarget(spec)
	case *pb.OperationSpec:
		return checkOperation(spec)
	case *pb.RolloutSpec:
		return checkRollout(resource.GetName(), spec)
	case *pb.ScheduleSpec:
		return checkSchedule(spec)
	case *pb.RemedySpec:
		return checkRemedy(spec)
	case *pb.BudgetSpec:
		return checkBudget(spec)
	case *pb.WindowSpec:
		return checkWindow(spec)
	case *pb.FreezeSpec:
		return checkFreeze(spec)
	case *pb.GateSpec:
		return checkGate(spec)
	case *pb.OverrideSpec:
		return checkOverride(spec)
	case *pb.NotifierSpec:
		return checkNotifier(spec)
	}
	return nil
}

// checkEach checks the items of a list, and gives the first refusal.
func checkEach[T any](field string, items []T, check func(T) error) error {
	for i, each := range items {
		if err := check(each); err != nil {
			return fleet.Under(item(field, i), err)
		}
	}
	return nil
}

// seen finds the repeats in a list.
type seen map[string]bool

func (s seen) add(field, value string) error {
	if s[value] {
		return fleet.Invalid(field, "%.80q is given twice", value)
	}
	s[value] = true
	return nil
}

func checkDistinct(field string, values []string) error {
	earlier := make(seen, len(values))
	return checkEach(field, values, func(value string) error { return earlier.add("", value) })
}

// checkPairs checks the pairs of a map in the order of their keys, and gives the first refusal.
func checkPairs(field string, pairs map[string]string, check func(key, value string) error) error {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if err := check(key, pairs[key]); err != nil {
			return fleet.Under(pair(field, key), err)
		}
	}
	return nil
}
