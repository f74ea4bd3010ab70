//go:build unix

package main

import (
	"runtime"
	"syscall"
)

func ownUsage() usage {
	var r syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &r) // fails only on a wrong argument
	// On Linux, Maxrss starts at the size of the parent, and VmHWM does not.
	peak, ok := procBytes("/proc/self/status", "VmHWM")
	if !ok {
		peak = float64(r.Maxrss)
		if runtime.GOOS != "darwin" { // Only macOS gives it in bytes.
			peak *= 1024
		}
	}
	return usage{CPU: float64(r.Utime.Nano()+r.Stime.Nano()) / 1e9, Peak: peak / 1e6}
}
