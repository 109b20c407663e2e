package server

import (
	"context"

	"github.com/upkeep/upkeep/internal/discovery"
	"github.com/upkeep/upkeep/internal/driver/connect"
)

func init() {
	registerWiring(func(p *parts) {
		p.whileLeading(func(ctx context.Context, services *connect.Services) {
			discovery.Run(ctx, discovery.Config{Store: p.replica, Services: services, Monitors: p.monitors, Log: p.log})
		})
	})
}
