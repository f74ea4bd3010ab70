package main

import (
	"syscall"
	"unsafe"
)

var getProcessMemoryInfo = syscall.NewLazyDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")

func ownUsage() usage {
	self, _ := syscall.GetCurrentProcess() // a constant, on which the calls below cannot fail
	var r syscall.Rusage
	_ = syscall.GetProcessTimes(self, &r.CreationTime, &r.ExitTime, &r.KernelTime, &r.UserTime)
	var counters struct {
		size, faults uint32
		peak         uintptr
		_            [7]uintptr
	}
	_, _, _ = getProcessMemoryInfo.Call(uintptr(self), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	seconds := func(t syscall.Filetime) float64 {
		return (float64(t.HighDateTime)*(1<<32) + float64(t.LowDateTime)) / 1e7
	}
	return usage{CPU: seconds(r.KernelTime) + seconds(r.UserTime), Peak: float64(counters.peak) / 1e6}
}
