package lifecycle

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/state"
	"github.com/upkeep/upkeep/internal/storagepb"
)

// stepsRemembered is roughly how many recent steps make up a mean.
const stepsRemembered = 20

// historyName tells the sorts of step apart.
func historyName(step *pb.Step) string {
	return fleet.ActionOf(step).Name + "/" + step.GetCommand().GetName() + step.GetWebhook().GetJob()
}

// PastDuration gives how long steps like this one have taken, if any has succeeded.
func PastDuration(w state.Reader, step *pb.Step) (time.Duration, bool) {
	history := state.Get[*storagepb.StepHistory](w, historyName(step))
	return history.GetMean().AsDuration(), history != nil
}

func recordDuration(tx *state.Tx, step *pb.Step, took time.Duration) {
	if step.GetSleep() != nil || step.GetHold() != nil {
		return // these say how long they take
	}
	history := state.Get[*storagepb.StepHistory](tx, historyName(step))
	mean, count := history.GetMean().AsDuration(), history.GetCount()+1
	mean += (took - mean) / time.Duration(min(count, stepsRemembered))
	tx.Put(&storagepb.StepHistory{Name: historyName(step), Mean: durationpb.New(mean), Count: count})
}
