package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// describeHardware includes the time of an fsync in dir, since that sets the
// pace of the pipeline, and shows a folder that is only in memory.
func describeHardware(dir string) (string, error) {
	f, err := os.CreateTemp(dir, "sync")
	if err != nil {
		return "", err
	}
	defer f.Close()
	var syncs series
	for range 21 {
		began := time.Now()
		if _, err := f.Write(make([]byte, 4096)); err != nil {
			return "", err
		}
		if err := f.Sync(); err != nil {
			return "", err
		}
		syncs.add(milliseconds(time.Since(began)))
	}
	memory := "unknown memory"
	if size, ok := procBytes("/proc/meminfo", "MemTotal"); ok {
		memory = figure(size/(1<<30)) + " GiB"
	}
	return fmt.Sprintf("Measured on %d cores (%s) and %s, with %s on %s/%s. Appending 4 KiB with an fsync takes %s.",
		runtime.NumCPU(), cmp.Or(procField("/proc/cpuinfo", "model name"), "unknown model"), memory,
		runtime.Version(), runtime.GOOS, runtime.GOARCH, syncs.in(" ms")), nil
}

// procField returns a value from one of Linux's "name: value" files, or nothing.
func procField(path, name string) string {
	text, _ := os.ReadFile(path) // other systems have none
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procBytes(path, name string) (float64, bool) {
	kib, err := strconv.ParseFloat(strings.TrimSuffix(procField(path, name), " kB"), 64)
	return kib * 1024, err == nil
}
