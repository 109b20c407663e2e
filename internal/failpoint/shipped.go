//go:build !faults

package failpoint

import "time"

// Shrink divides the sizes from which large work takes another path, so that a small fleet takes it too.
const Shrink = 1

// Reach marks a point.
func Reach(Point) {}

// ReachCall marks a point around an HTTP request, unless that only reads.
func ReachCall(Point, string) {}

// Off says whether a safeguard is turned off.
func Off(Safeguard) bool { return false }

// Skew gives how wrong this replica's clock is.
func Skew() time.Duration { return 0 }
