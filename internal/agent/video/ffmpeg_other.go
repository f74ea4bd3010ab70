//go:build !windows

package video

import "syscall"

// inBackground keeps a terminal's Ctrl-C from ffmpeg, which would look like a crash. The agent stops it.
func inBackground() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
