package api

import (
	"cmp"
	"context"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/calendar"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/schedule"
	"github.com/upkeep/upkeep/internal/state"
)

// PauseSchedule implements the RPC.
func (s *Service) PauseSchedule(ctx context.Context, r *pb.PauseScheduleRequest) (*pb.Schedule, error) {
	return steer(ctx, s, r, schedule.Pause)
}

// ResumeSchedule implements the RPC.
func (s *Service) ResumeSchedule(ctx context.Context, r *pb.ResumeScheduleRequest) (*pb.Schedule, error) {
	return steer(ctx, s, r, func(tx *state.Tx, stored *pb.Schedule) error { return schedule.Resume(tx, stored, r.GetAll()) })
}

// PreviewSchedule implements the RPC.
func (s *Service) PreviewSchedule(ctx context.Context, request *pb.PreviewScheduleRequest) (*pb.PreviewScheduleResponse, error) {
	stored, err := get[*pb.Schedule](ctx, s, request.GetName())
	if err != nil {
		return nil, err
	}
	cron, err := calendar.ParseCron(stored.GetSpec().GetCron(), stored.GetSpec().GetTimeZone())
	if err != nil {
		return nil, err
	}
	// A time equal to the start is included.
	reply, at := &pb.PreviewScheduleResponse{}, cmp.Or(fleet.Time(request.GetStartTime()), s.State.Clock().Now()).Add(-1)
	for range cmp.Or(request.GetCount(), defaultPreviewCount) {
		if at = cron.Next(at); at.IsZero() || at.Year() > lastYear {
			break
		}
		reply.Times = append(reply.Times, fleet.Stamp(at))
	}
	return reply, nil
}
