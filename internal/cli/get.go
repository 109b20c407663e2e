package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/upkeep/upkeep/internal/cli/view"
	"github.com/upkeep/upkeep/internal/fleet"
)

func (s *session) get() *cobra.Command {
	sc, list := &scope{kinds: fleet.Kinds(), all: true}, &view.List{}
	var watch, unfinished, retired bool
	var state, target, rollout string
	command := &cobra.Command{
		Use:   "get KIND[,KIND] [NAME...]",
		Short: "List resources",
		Long:  "List resources. The kinds are " + kindHelp(sc.kinds) + ".",
		Example: `  upkeep get operations --unfinished -w
  upkeep get targets -l rack=r1 -o wide
  upkeep get rollout/kernel -o yaml`,
	}
	sc.bind(s, command)
	addSelector(command, &sc.selector, "only those with these labels")
	addOutput(command, &list.Format, view.Wide, view.Name, view.JSON, view.YAML)
	flags := command.Flags()
	flags.BoolVarP(&watch, "watch", "w", false, "go on, and print each one again when it changes")
	flags.BoolVar(&list.NoHeaders, "no-headers", false, "leave the table's header out")
	flags.StringVar(&state, "state", "", "only operations or rollouts in this `STATE`")
	flags.BoolVar(&unfinished, "unfinished", false, "only operations or rollouts that have not ended")
	flags.StringVar(&target, "target", "", "only operations on this `TARGET`")
	flags.StringVar(&rollout, "rollout", "", "only operations of this `ROLLOUT`")
	flags.BoolVar(&retired, "show-retired", false, "also retired targets")
	return s.connected(command, func(ctx context.Context, args []string) error {
		refs, err := s.refs(ctx, sc, args)
		if err != nil {
			return err
		}
		filter := fields{"state": state, "unfinished": unfinished, "target": target, "rollout": rollout, "show_retired": retired}
		if refs[0].name != "" && (state+target+rollout != "" || unfinished) {
			return badInputf("give names or filters, not both")
		}
		list.Printer = s.out
		read := func(ctx context.Context) ([]fleet.Resource, error) { return s.read(ctx, refs, sc.selector, filter) }
		if watch {
			return s.watchList(ctx, refs, list, read)
		}
		resources, err := read(ctx)
		if err != nil {
			return err
		}
		list.Key = listKey(refs)
		list.Write(resources, time.Now())
		if len(resources) == 0 && list.Format != view.JSON {
			s.warnf("No %s found.", list.Key)
		}
		return nil
	})
}

// listKey gives the key of the JSON list that holds what the refs stand for, or nothing for one name.
func listKey(refs []ref) string {
	switch {
	case len(refs) == 1 && refs[0].name != "":
		return ""
	case slices.ContainsFunc(refs, func(other ref) bool { return other.kind != refs[0].kind }):
		return "resources"
	}
	return refs[0].kind.Plural()
}

// watchList reads again after events, since a row also changes through others: a rollout's through its operations.
func (s *session) watchList(ctx context.Context, refs []ref, list *view.List, read func(context.Context) ([]fleet.Resource, error)) error {
	began := time.Now()
	shown := map[ref]string{}
	return s.client.Until(ctx, wakeOn(refs...), func(ctx context.Context) (bool, error) {
		resources, err := read(ctx)
		if err != nil {
			return false, err
		}
		var changed []fleet.Resource
		rows := make(map[ref]string, len(resources))
		for i, one := range refsOf(resources) {
			// Rows are compared as of one instant, so that growing older is no change.
			if rows[one] = fmt.Sprint(resources[i].GetEtag(), view.Cells(resources[i], began)); rows[one] != shown[one] {
				changed = append(changed, resources[i])
			}
		}
		left, err := s.lastLook(ctx, shown, rows)
		if err != nil {
			return false, err
		}
		shown = rows
		list.Write(append(left, changed...), time.Now())
		return false, s.out.Err()
	})
}

// lastLook reads those that have left a list, so that --unfinished shows how work ended.
func (s *session) lastLook(ctx context.Context, before, now map[ref]string) (left []fleet.Resource, err error) {
	for one := range before {
		if _, listed := now[one]; listed {
			continue
		}
		switch resource, err := s.fetch(ctx, one); {
		case status.Code(err) == codes.NotFound:
			s.warnf("%s was deleted", one)
		case err != nil:
			return nil, err
		default:
			left = append(left, resource)
		}
	}
	return left, nil
}
