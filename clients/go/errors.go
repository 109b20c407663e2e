package upkeep

import (
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Reason gives the stable word with which the server refused a call, such as NOT_FOUND. It is empty for other errors.
func Reason(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetReason()
		}
	}
	return ""
}

// transient says whether a read that failed so may work when it is repeated. A server that limits a caller's rate, or
// drops a slow watcher, says RESOURCE_EXHAUSTED.
func transient(err error) bool {
	code := status.Code(err)
	return code == codes.Unavailable || code == codes.ResourceExhausted || code == codes.DeadlineExceeded
}
