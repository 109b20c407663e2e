package upkeep

import (
	"context"
	"crypto/rand"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// WithRetry repeats a call that is answered UNAVAILABLE, for at most this long. A write that has no request id is given
// one, so it takes effect once even if only the reply was lost.
func WithRetry(limit time.Duration) Option {
	return func(s *settings) error {
		s.retryFor = limit
		return nil
	}
}

// WithRetryNotice has the client report each failure after which it will try again, so that a program can say why it
// waits. Calls can come from several goroutines at once.
func WithRetryNotice(notice func(error)) Option {
	return func(s *settings) error {
		s.notice = notice
		return nil
	}
}

func (s *settings) retry(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	if message, ok := request.(proto.Message); ok {
		request = withRequestID(message)
	}
	var giveUp time.Time
	for failures := 0; ; failures++ {
		err := invoke(ctx, method, request, reply, conn, opts...)
		if failures == 0 {
			giveUp = time.Now().Add(s.retryFor)
		}
		if status.Code(err) != codes.Unavailable || time.Now().After(giveUp) {
			return err
		}
		s.notice(err)
		if !sleep(ctx, retryDelay(failures)) {
			return err
		}
	}
}

func withRequestID(request proto.Message) proto.Message {
	field := request.ProtoReflect().Descriptor().Fields().ByName("request_id")
	if field == nil || request.ProtoReflect().Has(field) {
		return request
	}
	request = proto.Clone(request) // the caller may send its own again, as a new write
	request.ProtoReflect().Set(field, protoreflect.ValueOfString(rand.Text()))
	return request
}

func retryDelay(failures int) time.Duration { return 50 * time.Millisecond << min(failures, 4) }

// sleep says whether the whole time passed.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
