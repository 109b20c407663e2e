package calendar

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
)

func at(text string) time.Time {
	t, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		panic(err)
	}
	return t
}

// windowSpec takes entries such as "Mon,Tue 22:00 04:00", with * for every day.
func windowSpec(zone string, entries ...string) *pb.WindowSpec {
	spec := &pb.WindowSpec{TimeZone: zone}
	for _, entry := range entries {
		parts := strings.Fields(entry)
		opening := &pb.WindowSpec_Opening{From: parts[1], To: parts[2]}
		if parts[0] != "*" {
			opening.Days = strings.Split(parts[0], ",")
		}
		spec.Open = append(spec.Open, opening)
	}
	return spec
}

func window(t *testing.T, zone string, entries ...string) *Window {
	t.Helper()
	parsed, err := ParseWindow(windowSpec(zone, entries...))
	require.NoError(t, err)
	return parsed
}

func TestWindowNext(t *testing.T) {
	for _, c := range []struct{ name, entries, now, start, end string }{
		{"a day is the day it opens", "Fri 22:00 04:00", "2027-01-08 01:00", "2027-01-08 21:00", "2027-01-09 03:00"},
		{"open after midnight", "Fri 22:00 04:00", "2027-01-09 02:59", "2027-01-08 21:00", "2027-01-09 03:00"},
		{"closed at its end", "Fri 22:00 04:00", "2027-01-09 03:00", "2027-01-15 21:00", "2027-01-16 03:00"},
		{"entries that touch", "Fri 22:00 04:00;Sat 04:00 06:00", "2027-01-08 12:00", "2027-01-08 21:00", "2027-01-09 05:00"},
		{"across the week's end", "sat-SUNDAY 0:00 24:00", "2027-01-10 12:00", "2027-01-08 23:00", "2027-01-10 23:00"},
		{"clocks go forward", "Sat 22:00 04:00", "2027-03-27 00:00", "2027-03-27 21:00", "2027-03-28 02:00"},
		{"clocks go back", "Sat 22:00 04:00", "2027-10-30 00:00", "2027-10-30 20:00", "2027-10-31 03:00"},
		{"all of it is skipped", "Sun 02:10 02:50", "2027-03-27 00:00", "2027-04-04 00:10", "2027-04-04 00:50"},
		{"the break is skipped", "Sun 01:00 02:00;Sun 03:00 04:00", "2027-03-27 00:00", "2027-03-28 00:00", "2027-03-28 02:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			span := window(t, "Europe/Berlin", strings.Split(c.entries, ";")...).Next(at(c.now))
			require.Equal(t, Span{at(c.start), at(c.end)}, span)
		})
	}
}

func TestWindowThatIsAlwaysOpen(t *testing.T) {
	always, now := window(t, "Europe/Berlin", "* 06:00 18:00", "* 18:00 06:00"), at("2027-03-28 01:00")
	require.Equal(t, Span{Start: now}, always.Next(now))
	start, fits := always.NextFit(now, 30*day)
	require.True(t, fits)
	require.Equal(t, now, start)
}

func TestNextFit(t *testing.T) {
	nights := window(t, "UTC", "* 22:00 04:00")
	for now, want := range map[string]string{
		"2027-01-08 03:10": "2027-01-08 03:10",
		"2027-01-08 03:30": "2027-01-08 03:30",
		"2027-01-08 03:40": "2027-01-08 03:40",
		"2027-01-08 03:50": "2027-01-08 22:00",
	} {
		start, fits := nights.NextFit(at(now), 20*time.Minute)
		require.True(t, fits)
		require.Equal(t, at(want), start)
	}

	saturdays := window(t, "Europe/Berlin", "Sat 22:00 04:00")
	start, fits := saturdays.NextFit(at("2027-03-27 00:00"), 6*time.Hour)
	require.True(t, fits)
	require.Equal(t, at("2027-04-03 20:00"), start, "the short night is passed over")
	_, fits = saturdays.NextFit(at("2027-03-27 00:00"), 7*time.Hour)
	require.False(t, fits)
}

func TestBadWindows(t *testing.T) {
	for want, spec := range map[string]*pb.WindowSpec{
		`timeZone: "Mars/Olympus" is not`: windowSpec("Mars/Olympus", "* 01:00 02:00"),
		`timeZone: "Local" is not`:        windowSpec("Local", "* 01:00 02:00"),
		`timeZone: "localtime" is not`:    windowSpec("localtime", "* 01:00 02:00"),
		"open: needs":                     windowSpec(""),
		"open[1].to: is the same":         windowSpec("", "* 01:00 02:00", "* 03:00 3:00"),
		`open[0].from: "24:00"`:           windowSpec("", "* 24:00 02:00"),
		`open[0].to: "24:01"`:             windowSpec("", "* 01:00 24:01"),
		`open[0].days[1]: "T"`:            windowSpec("", "M,T 01:00 02:00"),
	} {
		_, err := ParseWindow(spec)
		require.ErrorContains(t, err, want)
	}
}

// clockChanges are instants shortly before a change: of an hour, of half an hour, at midnight, and of a whole day.
var clockChanges = []struct{ zone, eve string }{
	{"UTC", "2028-02-27 00:00"},
	{"Europe/Berlin", "2027-03-27 00:00"}, {"Europe/Berlin", "2027-10-30 00:00"},
	{"America/New_York", "2027-03-13 00:00"}, {"America/New_York", "2027-11-06 00:00"},
	{"Australia/Lord_Howe", "2024-04-05 00:00"}, {"Australia/Lord_Howe", "2024-10-04 00:00"},
	{"America/Sao_Paulo", "2018-02-16 12:00"}, {"America/Sao_Paulo", "2018-11-03 00:00"},
	{"Pacific/Apia", "2011-12-29 00:00"},
}

// The naive twins watch the clock tick by tick, and remember the latest time that it has shown.
const tick = 15 * time.Minute

func TestWindowAgreesWithWatchingTheClock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 300 {
		change := clockChanges[round%len(clockChanges)]
		var entries []string
		var open [week / tick]bool
		for range 1 + random.IntN(8) {
			weekday, from, length := random.IntN(7), random.IntN(96), 1+random.IntN(95)
			to := (from + length) % 96
			entries = append(entries, fmt.Sprintf("%s %d:%02d %d:%02d", dayNames[weekday], from/4, from%4*15, to/4, to%4*15))
			for i := range length {
				open[(weekday*96+from+i)%len(open)] = true
			}
		}
		w := window(t, change.zone, entries...)

		var spans []Span
		var latest time.Time
		for now := at(change.eve).Add(-2 * week); now.Before(at(change.eve).Add(4 * week)); now = now.Add(tick) {
			if wall := wallAt(now, w.zone); wall.After(latest) {
				latest = wall
			}
			if open[int(latest.Weekday())*96+latest.Hour()*4+latest.Minute()/15] {
				if len(spans) == 0 || !spans[len(spans)-1].End.Equal(now) {
					spans = append(spans, Span{Start: now})
				}
				spans[len(spans)-1].End = now.Add(tick)
			}
		}
		for range 20 {
			now := at(change.eve).Add(time.Duration(random.IntN(3*96)) * tick)
			requireSameAsSpans(t, w, spans, now, time.Duration(1+random.IntN(int(w.longest/tick)))*tick)
		}
	}
}

func requireSameAsSpans(t *testing.T, w *Window, spans []Span, now time.Time, work time.Duration) {
	t.Helper()
	for !spans[0].End.After(now) {
		spans = spans[1:]
	}
	require.Equal(t, spans[0], w.Next(now), "%v at %v", w, now)
	start := now
	for ; start.Before(spans[0].Start) || start.Add(work).After(spans[0].End); start = start.Add(tick) {
		if start.Equal(spans[0].End) {
			spans = spans[1:]
		}
	}
	got, fits := w.NextFit(now, work)
	require.True(t, fits)
	require.Equal(t, start, got, "%v at %v for %v", w, now, work)
}

func FuzzParseWindow(f *testing.F) {
	f.Add("Europe/Berlin", "Fri", "22:00", "04:00")
	f.Add("", "sat-mon", "0:00", "24:00")
	f.Fuzz(func(t *testing.T, zone, days, from, to string) {
		w, err := ParseWindow(&pb.WindowSpec{TimeZone: zone, Open: []*pb.WindowSpec_Opening{{Days: []string{days}, From: from, To: to}}})
		if err == nil && !w.alwaysOpen() {
			now := at("2027-03-27 00:00")
			span := w.Next(now)
			require.True(t, span.End.After(now) && span.End.After(span.Start))
		}
	})
}
