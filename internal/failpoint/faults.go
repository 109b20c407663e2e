//go:build faults

package failpoint

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// Variable, if set, has the process take orders on its standard input, and exit when that closes. Its value lists
	// the safeguards to turn off. The orders are `kill POINT`, `freeze POINT`, `disarm` and `skew DURATION`.
	Variable = "UPKEEP_FAILPOINTS"
	// Reached is the line on standard error by which a process says that it is about to die or freeze.
	Reached = "failpoint reached"
)

type trap struct {
	point  Point
	signal syscall.Signal
}

var (
	armed atomic.Pointer[trap]
	skew  atomic.Int64
	off   []string
)

func init() {
	if value, set := os.LookupEnv(Variable); set {
		off = strings.Fields(value)
		go obey()
	}
}

func obey() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch verb, argument, _ := strings.Cut(lines.Text(), " "); verb {
		case "kill":
			armed.Store(&trap{Point(argument), syscall.SIGKILL})
		case "freeze":
			armed.Store(&trap{Point(argument), syscall.SIGSTOP})
		case "disarm":
			armed.Store(nil)
		default:
			by, err := time.ParseDuration(argument)
			if verb != "skew" || err != nil {
				panic("failpoint: unknown order " + lines.Text())
			}
			skew.Store(int64(by))
		}
	}
	os.Exit(1)
}

// Shrink divides the sizes from which large work takes another path, so that a small fleet takes it too.
const Shrink = 80

// Reach marks a point.
func Reach(point Point) {
	if set := armed.Load(); set != nil && set.point == point && armed.CompareAndSwap(set, nil) {
		fmt.Fprintln(os.Stderr, Reached, point)
		_ = syscall.Kill(os.Getpid(), set.signal)
		time.Sleep(100 * time.Millisecond) // another thread may take the signal, and this one must not run on meanwhile
	}
}

// ReachCall marks a point around an HTTP request, unless that only reads.
func ReachCall(point Point, method string) {
	if method != http.MethodGet {
		Reach(point)
	}
}

// Off says whether a safeguard is turned off.
func Off(safeguard Safeguard) bool { return slices.Contains(off, string(safeguard)) }

// Skew gives how wrong this replica's clock is.
func Skew() time.Duration { return time.Duration(skew.Load()) }
