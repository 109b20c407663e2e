package fleet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Unlimited is what a count that was not given resolves to.
const Unlimited = math.MaxInt32

// Count is a number of targets, given outright or as a share of them. Its zero value is no limit.
type Count struct {
	value   int
	percent bool
	set     bool
}

// ParseCount reads `2` or `5%`.
func ParseCount(text string) (Count, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 31)
	switch {
	case err != nil:
		return Count{}, fmt.Errorf("%q is not a whole number such as 2, or a percentage such as 5%%", text)
	case percent && value > 100:
		return Count{}, fmt.Errorf("%s is more than 100%%", text)
	}
	return Count{value: int(value), percent: percent, set: true}, nil
}

// CountOf reads a count that has been validated. An empty one is no limit.
func CountOf(text string) Count {
	if text == "" {
		return Count{}
	}
	count, _ := ParseCount(text)
	count.set = true // one that does not parse allows nothing
	return count
}

// IsSet says whether the count limits anything.
func (c Count) IsSet() bool { return c.set }

// Of resolves the count for a total. A percentage rounds down, to at least 1 unless it is 0.
func (c Count) Of(total int) int {
	switch {
	case !c.set:
		return Unlimited
	case !c.percent || c.value == 0:
		return c.value
	}
	return max(1, total*c.value/100)
}
