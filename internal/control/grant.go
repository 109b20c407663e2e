package control

import (
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/lifecycle"
	"github.com/upkeep/upkeep/internal/plan"
	"github.com/upkeep/upkeep/internal/state"
)

// GrantNow admits a permit in the transaction that made it, or refuses with what is in the way. Any replica may do
// this, since no driver is called and the transaction commits only on the latest state.
func GrantNow(tx *state.Tx, planner *plan.Planner, permit *fleet.Operation) error {
	if blocker := planner.FirstBlocker(permit, tx.Now); blocker != nil {
		return fleet.Refused("NOT_ADMITTED", "%s", blocker.GetMessage())
	}
	lifecycle.Begin(tx, permit, false)
	return nil
}
