// Package calendar turns weekly windows and cron expressions into instants, across clock changes.
//
// A reading of a zone's clock is called a wall time here, and is held as a time.Time in UTC.
package calendar

import (
	"fmt"
	"sort"
	"sync"
	"time"
	_ "time/tzdata" // the image has no zone files
	"unicode"
)

const day = 24 * time.Hour

var zones sync.Map

// LoadZone finds an IANA time zone. The empty name is UTC.
func LoadZone(name string) (*time.Location, error) {
	known, _ := zones.Load(name)
	if zone, ok := known.(*time.Location); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || !portableZoneName(name) {
		return nil, fmt.Errorf("%.80q is not an IANA time zone such as Europe/Berlin or UTC", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// portableZoneName refuses what only this machine's files define (Local, localtime, posix/...), since replicas must
// agree. Each part of an IANA name starts with a capital.
func portableZoneName(name string) bool {
	previous := '/'
	for _, r := range name {
		if previous == '/' && !unicode.IsUpper(r) {
			return false
		}
		previous = r
	}
	return name != "Local"
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

func wallAt(t time.Time, zone *time.Location) time.Time { return t.UTC().Add(offsetAt(t, zone)) }

// offsetsAround gives the zone's offsets before and after any clock change near a wall time.
func offsetsAround(wall time.Time, zone *time.Location) (before, after time.Duration) {
	return offsetAt(wall.Add(-day), zone), offsetAt(wall.Add(day), zone)
}

// firstReaching gives the first instant at which the clock shows a wall time or a later one: the first pass of a
// repeated time, and the end of the gap for a skipped one.
func firstReaching(wall time.Time, zone *time.Location) time.Time {
	before, after := offsetsAround(wall, zone)
	for _, offset := range []time.Duration{before, after} {
		if instant := wall.Add(-offset); offsetAt(instant, zone) == offset {
			return instant
		}
	}
	earliest := wall.Add(-after)
	seconds := sort.Search(int((after-before)/time.Second), func(i int) bool {
		return offsetAt(earliest.Add(time.Duration(i)*time.Second), zone) != before
	})
	return earliest.Add(time.Duration(seconds) * time.Second)
}
