package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// usage is what a process has used since it began.
type usage struct {
	CPU  float64 // user and system seconds
	Peak float64 // resident MB
}

// usageOf returns the usage of another process. Only Linux tells it, so it is zero elsewhere.
func usageOf(pid int) usage {
	const (
		ticksPerSecond = 100
		// These are the places of the user and the system time, among the fields after the program's name.
		userField   = 11
		systemField = 12
	)
	dir := fmt.Sprintf("/proc/%d/", pid)
	stat, err := os.ReadFile(dir + "stat")
	if err != nil {
		return usage{}
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= systemField {
		return usage{}
	}
	// The kernel writes whole numbers here.
	user, _ := strconv.Atoi(fields[userField])
	system, _ := strconv.Atoi(fields[systemField])
	peak, _ := procBytes(dir+"status", "VmHWM")
	return usage{CPU: float64(user+system) / ticksPerSecond, Peak: peak / 1e6}
}
