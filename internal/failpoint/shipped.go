//go:build !faults

package failpoint

import "time"

// Reach marks a point.
func Reach(Point) {}

// ReachCall marks a point around an HTTP request, unless that only reads.
func ReachCall(Point, string) {}

// Off says whether a safeguard is turned off.
func Off(Safeguard) bool { return false }

// Skew gives how wrong this replica's clock is.
func Skew() time.Duration { return 0 }
