package video

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// inBackground starts ffmpeg with no console window, and lets the simulator go first.
func inBackground() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.BELOW_NORMAL_PRIORITY_CLASS}
}
