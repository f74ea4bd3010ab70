// Package startup runs a program with nobody at a terminal: as a Windows service, or from a user's log-on. It keeps
// such a program running, and keeps its log.
package startup

import (
	"io"

	"gopkg.in/natefinch/lumberjack.v2"
)

// A log is a file of up to logMiB, and oldLogs earlier ones beside it.
const (
	logMiB  = 5
	oldLogs = 2
)

// OpenLog returns a log of bounded size, which only its owner can read on Linux. A write to it never fails, so that
// a full disk costs some lines of the log, and does not stop the program that wrote them.
func OpenLog(path string) io.WriteCloser {
	return lossyLog{&lumberjack.Logger{Filename: path, MaxSize: logMiB, MaxBackups: oldLogs}}
}

type lossyLog struct{ io.WriteCloser }

func (l lossyLog) Write(text []byte) (int, error) {
	_, _ = l.WriteCloser.Write(text)
	return len(text), nil
}
