package upkeep_test

import (
	"context"
	"net"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	upkeep "github.com/upkeep/upkeep/clients/go"
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

var errAway = status.Error(codes.Unavailable, "away")

// flaky fails at the exact moments at which a real server fails only by chance.
type flaky struct {
	pb.UnimplementedUpkeepServiceServer
	mutex sync.Mutex
	seen  []string
}

func (f *flaky) note(value string) []string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if value != "" {
		f.seen = append(f.seen, value)
	}
	return f.seen
}

func (f *flaky) RetryOperation(_ context.Context, request *pb.RetryOperationRequest) (*pb.Operation, error) {
	if len(f.note(request.GetRequestId()))%2 == 1 {
		return nil, errAway
	}
	return &pb.Operation{}, nil
}

func (*flaky) AcquirePermit(context.Context, *pb.AcquirePermitRequest) (*pb.Operation, error) {
	return nil, errAway
}

func (f *flaky) ReleaseOperation(_ context.Context, request *pb.ReleaseOperationRequest) (*pb.Operation, error) {
	f.note(request.GetName())
	return nil, errAway
}

// Watch breaks after every event, and has lost what came after the third.
func (*flaky) Watch(request *pb.WatchRequest, stream grpc.ServerStreamingServer[pb.WatchResponse]) error {
	last, _ := strconv.Atoi(request.GetCursor())
	if last == 3 {
		refusal, _ := status.New(codes.OutOfRange, "too old").WithDetails(&errdetails.ErrorInfo{Reason: "CURSOR_EXPIRED"})
		return refusal.Err()
	}
	if err := stream.Send(&pb.WatchResponse{Cursor: strconv.Itoa(last + 1), Event: &pb.Event{Id: int64(last + 1)}}); err != nil {
		return err
	}
	return []error{errAway, nil, status.Error(codes.ResourceExhausted, "too slow")}[last]
}

func (*flaky) ReadLogs(request *pb.ReadLogsRequest, stream grpc.ServerStreamingServer[pb.LogChunk]) error {
	if err := stream.Send(&pb.LogChunk{Id: request.GetAfterId() + 1}); err != nil || request.GetAfterId() == 1 {
		return err
	}
	return errAway
}

func dialFlaky(t *testing.T, options ...upkeep.Option) (*upkeep.Client, *flaky) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, service := grpc.NewServer(), &flaky{}
	pb.RegisterUpkeepServiceServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	client, err := upkeep.Dial(listener.Addr().String(), "", options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client, service
}

func TestARetriedWriteKeepsItsRequestIDAndANewWriteGetsAnother(t *testing.T) {
	client, service := dialFlaky(t, upkeep.WithRetry(time.Minute))
	request := &pb.RetryOperationRequest{Name: "wipe"}
	for range 2 {
		_, err := client.RetryOperation(t.Context(), request)
		require.NoError(t, err)
	}
	ids := service.note("")
	require.Equal(t, []string{ids[0], ids[0], ids[2], ids[2]}, ids)
	require.NotEqual(t, ids[0], ids[2])
}

func TestFollowGoesOnFromItsCursorUntilItIsRefused(t *testing.T) {
	client, _ := dialFlaky(t)
	var ids []int64
	var last error
	for reply, err := range client.Follow(t.Context(), &pb.WatchRequest{}) {
		if last = err; err == nil {
			ids = append(ids, reply.GetEvent().GetId())
		}
	}
	require.Equal(t, []int64{1, 2, 3}, ids)
	require.Equal(t, "CURSOR_EXPIRED", upkeep.Reason(last))
}

func TestLogsGoOnAfterTheLastChunk(t *testing.T) {
	client, _ := dialFlaky(t)
	chunks, err := upkeep.Collect(client.Logs(t.Context(), &pb.ReadLogsRequest{}))
	require.NoError(t, err)
	require.Len(t, chunks, 2)
	require.EqualValues(t, 2, chunks[1].GetId())
}

func TestAPermitWhoseReplyWasLostIsWithdrawnOrNamed(t *testing.T) {
	client, service := dialFlaky(t, upkeep.WithRetry(time.Millisecond))
	_, err := client.TakePermit(t.Context(), &pb.AcquirePermitRequest{Target: "db-1"}, nil)
	var left *upkeep.NotWithdrawnError
	require.ErrorAs(t, err, &left)
	require.Contains(t, service.note(""), left.Name)
}
