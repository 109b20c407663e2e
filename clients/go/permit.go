package upkeep

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

// settleTimeout bounds the calls that must be made even though the caller has given up.
const settleTimeout = 15 * time.Second

// Permit is leave to take one target out of service. It counts in the target's budgets until it is released, even once
// it has expired.
type Permit struct {
	client  *Client
	granted *pb.Operation
}

// TakePermit asks for a permit and waits until it is granted. Meanwhile it tells waiting, which may be nil, what is in
// the way. If it fails or the context ends, the request is withdrawn, or else the error says that it could not be.
func (c *Client) TakePermit(ctx context.Context, request *pb.AcquirePermitRequest, waiting func(*pb.Explanation)) (*Permit, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	request = proto.CloneOf(request)
	ownName := request.GetName() == ""
	if ownName { // so that the permit can be withdrawn even if the reply is lost
		request.Name = fmt.Sprintf("permit-%.200s-%s", request.GetTarget(), strings.ToLower(rand.Text()[:10]))
	}
	settle, cancel := detach(ctx)
	defer cancel()
	asked, err := c.AcquirePermit(settle, request)
	if err != nil {
		if ownName && status.Code(err) != codes.ResourceExhausted && transient(err) {
			err = errors.Join(err, c.withdraw(ctx, &pb.Operation{Name: request.GetName()}))
		}
		return nil, err
	}
	granted, err := c.awaitGrant(ctx, asked, waiting)
	if err != nil {
		return nil, errors.Join(err, c.withdraw(ctx, asked))
	}
	return &Permit{client: c, granted: granted}, nil
}

func (c *Client) awaitGrant(ctx context.Context, asked *pb.Operation, waiting func(*pb.Explanation)) (*pb.Operation, error) {
	name, current := asked.GetName(), asked
	err := c.Until(ctx, &pb.WatchRequest{Name: name}, func(ctx context.Context) (done bool, err error) {
		if current, err = c.GetOperation(ctx, &pb.GetOperationRequest{Name: name}); err != nil {
			return false, err
		}
		switch now := current.GetStatus(); {
		case current.GetUid() != asked.GetUid():
			return false, fmt.Errorf("operation/%s was deleted before it was granted", name)
		case now.GetEndTime() != nil:
			return false, fmt.Errorf("operation/%s ended %s before it was granted: %s", name, now.GetState(), now.GetMessage())
		case now.GetState() == pb.OperationStatus_RUNNING && now.GetPermit() != nil:
			return true, nil
		case waiting == nil:
			return false, nil
		}
		why, err := c.ExplainOperation(ctx, &pb.ExplainOperationRequest{Name: name})
		if len(why.GetBlockers()) > 0 {
			waiting(why)
		}
		return false, err
	})
	return current, err
}

func (c *Client) withdraw(ctx context.Context, permit *pb.Operation) error {
	ctx, cancel := detach(ctx)
	defer cancel()
	_, err := c.ReleaseOperation(ctx, &pb.ReleaseOperationRequest{
		Name: permit.GetName(), Uid: permit.GetUid(), Reason: "the requester stopped waiting",
	})
	if code := status.Code(err); code == codes.OK || code == codes.NotFound || code == codes.FailedPrecondition {
		return nil
	}
	return &NotWithdrawnError{Name: permit.GetName(), Err: err}
}

// NotWithdrawnError says that a request for a permit may still be queued, and should be released by its name.
type NotWithdrawnError struct {
	Name string
	Err  error
}

func (e *NotWithdrawnError) Error() string {
	return fmt.Sprintf("operation/%s may still be queued, since withdrawing it failed: %v", e.Name, e.Err)
}

func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
}

// Operation gives the permit as it was when it was granted.
func (p *Permit) Operation() *pb.Operation { return p.granted }

// Renew moves the permit's expiry to its ttl from now.
func (p *Permit) Renew(ctx context.Context) error {
	_, err := p.client.RenewOperation(ctx, &pb.RenewOperationRequest{Name: p.granted.GetName(), Uid: p.granted.GetUid()})
	return err
}

// KeepAlive renews the permit three times in each ttl, and waits out a server that is away. It gives nil when the context
// ends, and an error if the permit is lost first, as when somebody cancels it.
func (p *Permit) KeepAlive(ctx context.Context) error {
	interval := max(minPause, p.granted.GetSpec().GetSteps()[0].GetHold().GetTtl().AsDuration()/3)
	for sleep(ctx, interval) {
		err := p.client.persist(ctx, func() error {
			ctx, cancel := context.WithTimeout(ctx, settleTimeout)
			defer cancel()
			return p.Renew(ctx)
		})
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// Release says that the work went well, and puts the target back in service.
func (p *Permit) Release(ctx context.Context) error { return p.end(ctx, false, "") }

// Fail says that the work went wrong. The target stays out of service until somebody restores it.
func (p *Permit) Fail(ctx context.Context, cause string) error { return p.end(ctx, true, cause) }

// end waits out a server that is away, for as long as the context lasts.
func (p *Permit) end(ctx context.Context, failed bool, reason string) error {
	request := &pb.ReleaseOperationRequest{
		Name: p.granted.GetName(), Uid: p.granted.GetUid(), Failed: failed, Reason: reason, RequestId: rand.Text(),
	}
	return p.client.persist(ctx, func() error {
		_, err := p.client.ReleaseOperation(ctx, request)
		return err
	})
}
