package fleet_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/fleet"
)

func FuzzParseCount(f *testing.F) {
	for _, seed := range []string{"2", "5%", " 0 %", "101%", "-1", "", "2147483648"} {
		f.Add(seed, uint16(30))
	}
	f.Fuzz(func(t *testing.T, text string, total uint16) {
		count, err := fleet.ParseCount(text)
		switch resolved := count.Of(int(total)); {
		case err == nil && strings.Contains(text, "%"):
			require.True(t, resolved >= 0 && resolved <= max(1, int(total)), "%d", resolved)
		case err == nil:
			require.Equal(t, count.Of(0), resolved)
			require.GreaterOrEqual(t, resolved, 0)
		case text != "":
			require.Zero(t, fleet.CountOf(text).Of(int(total)), "one that cannot be read allows nothing")
		}
	})
}

func FuzzParseSelector(f *testing.F) {
	for _, seed := range []string{"*", "rack=r1,env!=dev", "a in (b,c)", "!a", "n>3", "", " ", ",", "\x00", "a=b\x00c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		selector, err := fleet.ParseSelector(text)
		if err != nil {
			require.False(t, selector.Matches(fleet.Labels{}))
			return
		}
		require.Equal(t, strings.TrimSpace(text) == "*", len(selector.Requirements()) == 0, "only * selects everything")
	})
}
