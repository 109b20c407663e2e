// Package failpoint lets the fault tests strike at an exact place, and turn safeguards off. Without the build tag
// `faults` its functions are empty and compile to nothing.
package failpoint

// Point is a place at which a process can be killed or frozen.
type Point string

// The points. A call is a request that changes a backend; a command is one that an agent begins.
const (
	BeforeCommit  Point = "before-commit"
	AfterCommit   Point = "after-commit"
	BeforeCall    Point = "before-call"
	AfterCall     Point = "after-call"
	BeforeCommand Point = "before-command"
	AfterCommand  Point = "after-command"
)

// Safeguard is something that can be turned off, to show that the tests notice.
type Safeguard string

// The safeguards.
const (
	// Fencing ends a term when its lease lapses, and refuses the commits of an old epoch.
	Fencing Safeguard = "fencing"
	// Adoption has a new leader go on under the key that the last one used.
	Adoption Safeguard = "adoption"
)
