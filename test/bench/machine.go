package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// clockTick is the unit of CPU time in /proc.
const clockTick = 10 * time.Millisecond

// cpuTime gives what some processes have used, with their children, running or ended.
func cpuTime(roots ...int) (used time.Duration) {
	const parent, firstTime, lastTime = 1, 11, 14 // among the fields that follow the name
	for _, path := range got(filepath.Glob("/proc/[0-9]*/stat")) {
		content, err := os.ReadFile(path)
		if err != nil {
			continue // it has just ended
		}
		stat := string(content)
		pid, _, _ := strings.Cut(stat, " ")
		fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
		if slices.Contains(roots, got(strconv.Atoi(pid))) || slices.Contains(roots, got(strconv.Atoi(fields[parent]))) {
			for _, ticks := range fields[firstTime : lastTime+1] {
				used += time.Duration(got(strconv.Atoi(ticks))) * clockTick
			}
		}
	}
	return used
}

// procField gives the value of a line such as `MemTotal: 1024 kB`.
func procField(path, key string) string {
	for line := range strings.Lines(string(got(os.ReadFile(path)))) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func megabytes(path, key string) float64 {
	return got(strconv.ParseFloat(strings.TrimSuffix(procField(path, key), " kB"), 64)) * 1024 / 1e6
}

func (s *server) residentMB() float64 {
	return megabytes(fmt.Sprintf("/proc/%d/status", s.pid), "VmRSS")
}

func (s *server) peakMB() float64 { return megabytes(fmt.Sprintf("/proc/%d/status", s.pid), "VmHWM") }
