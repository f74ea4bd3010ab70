package main

import (
	"reflect"
	"runtime"
)

// allocationsUnder counts the allocations during work that have a function on
// their stack. The runtime's totals would count the background's too.
func allocationsUnder(function any, work func()) int64 {
	name := runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	before := allocatedUnder(name)
	work()
	return allocatedUnder(name) - before
}

func allocatedUnder(function string) (objects int64) {
	runtime.GC() // the profile lags by up to two collections
	runtime.GC()
	var records []runtime.MemProfileRecord
	n, ok := runtime.MemProfile(nil, true)
	for !ok {
		records = make([]runtime.MemProfileRecord, n+100)
		n, ok = runtime.MemProfile(records, true)
	}
	for _, r := range records[:n] {
		if stackHas(r.Stack(), function) {
			objects += r.AllocObjects
		}
	}
	return objects
}

func stackHas(stack []uintptr, function string) bool {
	frames := runtime.CallersFrames(stack)
	for {
		frame, more := frames.Next()
		if frame.Function == function {
			return true
		}
		if !more {
			return false
		}
	}
}
