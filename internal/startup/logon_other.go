//go:build !windows

package startup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/tacho-telemetry/tacho/internal/disk"
)

// UserDirs returns the user's folders for settings and for logs.
func UserDirs() (settings, logs string, err error) {
	if runtime.GOOS == "darwin" {
		return "", "", errors.New("starting at log-on works on Windows and Linux only")
	}
	settings, err = os.UserConfigDir()
	if err != nil {
		return "", "", err
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return settings, state, nil
	}
	home, err := os.UserHomeDir()
	return settings, filepath.Join(home, ".local", "state"), err
}

// entryPath returns the file of an XDG autostart entry. The desktop starts those itself, so unlike a systemd unit
// they always have the display.
func entryPath(name string) (string, error) {
	settings, _, err := UserDirs()
	return filepath.Join(settings, "autostart", name+".desktop"), err
}

// AddAtLogOn makes a command start whenever this user logs on, in place of any other with that name.
// The arguments are plain words.
func AddAtLogOn(name, program string, args ...string) error {
	if !utf8.ValidString(program) || strings.ContainsFunc(program, unicode.IsControl) {
		return fmt.Errorf("a desktop entry cannot hold the path %q", program)
	}
	path, err := entryPath(name)
	if err != nil {
		return err
	}
	command := quoteExec(program) + " " + strings.Join(args, " ")
	if strings.ContainsAny(program, "=%") {
		// The specification allows no = in the program's own path, and GNOME finds no program that has a % there.
		command = "sh -c " + quoteExec(`exec "$0" "$@"`) + " " + command
	}
	entry := "[Desktop Entry]\nType=Application\nName=" + name + "\nExec=" + command + "\nTerminal=false\n"
	if err := disk.MakeDirs(disk.OS{}, filepath.Dir(path)); err != nil {
		return err
	}
	return disk.Publish(disk.OS{}, path, disk.Bytes([]byte(entry)))
}

// quoteExec writes one argument for the key Exec. A backslash escapes a character within the quotes, and each
// backslash is then doubled, as in any value of a desktop entry.
func quoteExec(arg string) string {
	escapes := strings.NewReplacer(`"`, `\\"`, "`", "\\\\`", `$`, `\\$`, `\`, `\\\\`, `%`, `%%`)
	return `"` + escapes.Replace(arg) + `"`
}

// RemoveAtLogOn undoes AddAtLogOn, if that was done.
func RemoveAtLogOn(name string) error {
	path, err := entryPath(name)
	if err != nil {
		return err
	}
	return disk.OS{}.RemoveAll(path)
}

// detached gives a process a session of its own, so that closing the terminal does not end it.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}
