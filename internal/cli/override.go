package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/cli/view"
	"github.com/upkeep/upkeep/internal/fleet"
)

func (s *session) override() *cobra.Command {
	spec := &pb.OverrideSpec{}
	var labels selector
	var lasts duration
	command := &cobra.Command{
		Use:     "override KIND/NAME... -l SELECTOR --for DURATION --reason TEXT",
		Short:   "Let some targets pass budgets, windows, freezes or gates for a while",
		Long:    "The named rules neither hold back nor count the selected targets until the override expires or is deleted.",
		Example: "  upkeep override window/nights -l rack=r7 --for 2h --reason 'the rack is being moved'",
		Args:    cobra.MinimumNArgs(1),
	}
	addSelector(command, &labels, "the targets that pass")
	addReason(command, &spec.Reason)
	command.Flags().Var(&lasts, "for", "how long it holds")
	return s.connected(command, func(ctx context.Context, args []string) error {
		if labels == "" || lasts <= 0 || spec.GetReason() == "" {
			return badInputf("an override needs -l, --for and --reason")
		}
		spec.Rules, spec.Selector, spec.ExpireTime = args, string(labels), fleet.Stamp(time.Now().Add(time.Duration(lasts)))
		made, err := s.client.CreateOverride(ctx, &pb.CreateOverrideRequest{Override: &pb.Override{Spec: spec}, Reason: spec.GetReason()})
		if err != nil {
			return err
		}
		s.out.Linef("%s lets %s pass %s until %s.", view.Ref(made), fleet.Plural(made.GetStatus().GetTargetCount(), "target"),
			strings.Join(args, ", "), view.When(spec.GetExpireTime(), time.Now()))
		return nil
	})
}
