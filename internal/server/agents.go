package server

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	"k8s.io/utils/clock"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/agenthub"
	"github.com/upkeep/upkeep/internal/driver"
	agentdriver "github.com/upkeep/upkeep/internal/driver/agent"
	"github.com/upkeep/upkeep/internal/standing"
)

func init() { registerWiring(wireAgents) }

func wireAgents(p *parts) {
	hub := agenthub.New(p.lifetime, p.replica.Name(), p.replica, p.db, p.log)
	pb.RegisterAgentServiceServer(p.frontend.GRPC(), hub)
	p.drive(agentdriver.New(hub), "command", "hostSetup")
	p.control(agenthub.Janitor{}, standing.NewController())
	p.background(func(ctx context.Context) error {
		hub.Run(ctx)
		return nil
	})
	p.background(func(ctx context.Context) error {
		economise(ctx, hub)
		return nil
	})
}

// By default Go lets garbage grow as large as all that is live, stacks included. Streams are many stacks and little
// garbage, so a replica that holds many of them collects sooner.
const (
	manyAgents       = 1000
	crowdedGCPercent = 30
)

func economise(ctx context.Context, hub *agenthub.Hub) {
	for os.Getenv("GOGC") == "" && driver.Sleep(ctx, clock.RealClock{}, time.Second) == nil {
		if hub.Waiters() >= manyAgents {
			debug.SetGCPercent(crowdedGCPercent)
			return
		}
	}
}
