//go:build faults

// Package faults runs real replicas and agents under load while things go wrong. docs/faults.md has the method.
package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/failpoint"
	"github.com/upkeep/upkeep/test/faults/history"
)

const mostShown = 30

func TestPromisesHoldUnderFaults(t *testing.T) {
	faults := 1000
	if testing.Short() {
		faults = 50
	}
	planned := trial{seed: uint64(setting(t, "FAULT_SEED", 1)), faults: setting(t, "FAULT_COUNT", faults), sorts: sorts}
	result := planned.run(t)

	t.Logf("%6d faults from seed %d", result.total, planned.seed)
	for _, each := range sorts {
		t.Logf("%6d %s", result.struck[each], each.name)
		assert.Positive(t, result.struck[each], "never managed to %s", each.name)
	}
	for _, amount := range history.Work(result.history) {
		t.Logf("%6d %s", amount.Count, amount.Name)
	}
	violations := history.Check(result.history)
	t.Logf("%6d violations", len(violations))
	for _, violation := range violations[:min(len(violations), mostShown)] {
		t.Error(violation)
	}
	assert.GreaterOrEqual(t, result.total, planned.faults, "too few faults struck")
	assert.NoError(t, history.Enough(result.history, result.total))
}

func TestTheCheckerFailsWithoutFencingAndAdoption(t *testing.T) {
	result := trial{
		seed: 1, faults: 10, sorts: []*sort{killLeader, freezeLeader}, safeguardsOff: fmt.Sprint(failpoint.Fencing, " ", failpoint.Adoption),
	}.run(t)

	broken := map[history.Promise]int{}
	for _, violation := range history.Check(result.history) {
		if broken[violation.Promise]++; broken[violation.Promise] == 1 {
			t.Log(violation)
		}
	}
	t.Logf("after %d faults: %v", result.total, broken)
	require.Contains(t, broken, history.OnlyOnce, "without adoption, a new leader runs a step again")
	require.Contains(t, broken, history.Fenced, "without fencing, a leader that is thawed goes on")
}

func setting(t *testing.T, variable string, otherwise int) int {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	value, err := strconv.Atoi(text)
	require.NoError(t, err, variable)
	return value
}

// faultsBinary builds upkeep with its failpoints.
func faultsBinary(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "upkeep")
	output, err := exec.Command("go", "build", "-tags=faults", "-ldflags=-w", "-o", path, "github.com/upkeep/upkeep/cmd/upkeep").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}
