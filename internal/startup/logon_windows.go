package startup

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// runKey lists what Windows starts on a user's desktop at log-on. Writing to it needs no administrator's rights.
const runKey = `Software\Microsoft\Windows\CurrentVersion\Run`

// maxRunCommand is the length of the longest command that Windows starts from runKey.
const maxRunCommand = 260

// UserDirs returns the user's folders for settings and for logs. Neither roams to other machines.
func UserDirs() (settings, logs string, err error) {
	localAppData, err := os.UserCacheDir()
	return localAppData, localAppData, err
}

// AddAtLogOn makes a command start whenever this user logs on, in place of any other with that name.
// The arguments are plain words.
func AddAtLogOn(name, program string, args ...string) error {
	// A path cannot hold a quote on Windows.
	command := `"` + program + `" ` + strings.Join(args, " ")
	if len(windows.StringToUTF16(command)) > maxRunCommand {
		return fmt.Errorf("the path %s is too long for Windows to start it at log-on", program)
	}
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer func() { _ = key.Close() }()
	return key.SetStringValue(name, command)
}

// RemoveAtLogOn undoes AddAtLogOn, if that was done.
func RemoveAtLogOn(name string) error {
	key, err := registry.OpenKey(registry.CURRENT_USER, runKey, registry.SET_VALUE)
	if err == nil {
		defer func() { _ = key.Close() }()
		err = key.DeleteValue(name)
	}
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	}
	return err
}

// detached gives a process a console of its own that has no window. What the process starts shares that console,
// and so opens no window either.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
