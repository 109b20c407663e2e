package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

const queued = 50_000

// cost is what draining a queue took. CPU time is in seconds for each 1,000.
type cost struct{ perSecond, cpu, postgresCPU float64 }

// costOf counts this process and all that it has started, so both sides pay for the harness.
func (r *rig) costOf(count int, drain func()) cost {
	postgres := r.cluster.PID()
	all, database := cpuTime(os.Getpid(), postgres), cpuTime(postgres)
	took := timed(drain)
	perThousand := func(used time.Duration) float64 { return used.Seconds() * 1000 / float64(count) }
	return cost{float64(count) / took.Seconds(), perThousand(cpuTime(os.Getpid(), postgres) - all), perThousand(cpuTime(postgres) - database)}
}

// hold queues operations behind a freeze.
func (s site) hold(count int) {
	got(s.CreateFreeze(s.ctx, &pb.CreateFreezeRequest{Freeze: &pb.Freeze{Name: "hold", Spec: &pb.FreezeSpec{Selector: "*", Reason: "filling the queue"}}}))
	s.submit(count)
	s.db.settle()
	s.db.expectRows("live_operations WHERE progress IS NULL", count)
}

func (s site) drain(count int) cost {
	spent := s.costOf(count, func() {
		got(s.DeleteFreeze(s.ctx, &pb.DeleteFreezeRequest{Name: "hold"}))
		s.await("the queue to drain", s.idle)
	})
	s.expectSucceeded(s.operations)
	return spent
}

type costs []cost

func (c costs) each(field func(cost) float64) (values []float64) {
	for _, run := range c {
		values = append(values, field(run))
	}
	return values
}

func (c costs) rates() []float64 { return c.each(func(run cost) float64 { return run.perSecond }) }

func (c costs) rate() string {
	rates := c.rates()
	return fmt.Sprintf("%s (%s to %s)", thousands(median(rates)), thousands(slices.Min(rates)), thousands(slices.Max(rates)))
}

func (c costs) cpu() string {
	return fmt.Sprintf("%.3f (PostgreSQL %.3f)",
		median(c.each(func(run cost) float64 { return run.cpu })), median(c.each(func(run cost) float64 { return run.postgresCPU })))
}

func measureThroughput(r *rig) {
	count := r.sized(queued)
	var ours, theirs costs
	for run := range r.runs {
		turns := []func(){
			func() {
				s := r.newSite(r.sized(usualTargets))
				s.hold(count)
				s.profile("throughput", "profile?seconds=10")
				ours = append(ours, s.drain(count))
			},
			func() { theirs = append(theirs, r.startRiver().drain(count)) },
		}
		r.scope(turns[run%2])
		r.scope(turns[1-run%2])
		log.Printf("upkeep %+.5v, River %+.5v", ours[run], theirs[run])
	}
	times := median(ours.rates()) / median(theirs.rates())
	judge("Operations finished a second, "+thousands(count)+" queued", fmt.Sprintf("%s; River %s; **%.2f times**", ours.rate(), theirs.rate(), times),
		"at least 1.0 times River's; aim 1.5", times >= 1)
	note("CPU-seconds for each 1,000 of those", ours.cpu()+"; River "+theirs.cpu())
}
