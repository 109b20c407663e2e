package fleet_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/fleet"
)

func FuzzSafeMessage(f *testing.F) {
	for _, seed := range []string{"plain", "\x1b[2J\x00\xff\r\n\u202e\u0085", strings.Repeat("é", 3000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		safe := fleet.SafeMessage(text)
		require.True(t, utf8.ValidString(safe))
		require.LessOrEqual(t, len(safe), fleet.MaxMessageBytes)
		require.False(t, strings.ContainsFunc(safe, func(r rune) bool { return (unicode.IsControl(r) && r != '\n' && r != '\t') || r == '\u202e' }))
		require.Equal(t, safe, fleet.SafeText(safe))
	})
}

func TestACountRoundsDownToAtLeastOne(t *testing.T) {
	for text, wanted := range map[string]int{"2": 2, "0": 0, "0%": 0, "1%": 1, "10%": 3, "100%": 39, "": fleet.Unlimited} {
		require.Equal(t, wanted, fleet.CountOf(text).Of(39), text)
	}
	for _, text := range []string{"101%", "-1", "1.5", "%", "two"} {
		_, err := fleet.ParseCount(text)
		require.Error(t, err, text)
	}
}

func TestASampleIsTheSameInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var names []string
		sample := fleet.Sample{Most: 1 + random.IntN(5)}
		for _, number := range random.Perm(1 + random.IntN(20)) {
			names = append(names, strconv.Itoa(number))
			sample.Add(names[len(names)-1])
		}
		slices.Sort(names)
		require.Equal(t, names[:min(len(names), sample.Most)], sample.First)
		require.Equal(t, len(names), sample.Count)
	}
}

func TestLongNamesStayDistinctAndWithinTheLimit(t *testing.T) {
	long := strings.Repeat("x", fleet.MaxNameLength)
	require.Len(t, fleet.JoinName(long, "a"), fleet.MaxNameLength)
	require.NotEqual(t, fleet.JoinName(long, "a"), fleet.JoinName(long, "b"))
}

func TestEveryActionHasTraitsAndItsUndoersExist(t *testing.T) {
	for _, action := range fleet.Actions {
		require.NotNil(t, action.ActionTraits, action.Name)
		require.Same(t, action, fleet.ActionOf(action.Step()))
		undoers := slices.DeleteFunc(slices.Clone(fleet.Actions), func(other *fleet.Action) bool { return !action.IsUndoneBy(other) })
		require.Len(t, undoers, len(action.GetUndoneBy()), action.Name)
	}
}
