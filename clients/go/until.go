package upkeep

import (
	"context"
	"sync"
	"time"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

const (
	pollInterval = time.Second
	minPause     = 50 * time.Millisecond
	maxPause     = 5 * time.Second
	checkTimeout = time.Minute
)

// Until calls check until it says that it is done or fails: at once, after the events that wake selects, and each
// second, since a step's progress makes no event. It waits out a server that is away, so check should give the errors
// of its calls as they are.
func (c *Client) Until(ctx context.Context, wake *pb.WatchRequest, check func(context.Context) (done bool, err error)) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	watcher.Go(func() {
		for range c.Follow(ctx, wake) { // if the watch is refused, polling carries on
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	for {
		var done bool
		var took time.Duration
		err := c.persist(ctx, func() (err error) {
			ctx, cancel := context.WithTimeout(ctx, checkTimeout)
			defer cancel()
			began := time.Now()
			done, err = check(ctx)
			took = time.Since(began)
			return err
		})
		if done || err != nil {
			return err
		}
		// However many events come, a check that costs the server more is made less often.
		sleep(ctx, min(max(took, minPause), maxPause))
		select {
		case <-changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
