package wine

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

//go:embed testdata/bcryptprimitives.c
var randomLibrarySource string

// template returns the prefix that each test's own is copied from. Making it takes some seconds and 700 MB, so it
// stays in the user's cache folder, for as long as the version of Wine is the same.
var template = sync.OnceValues(func() (string, error) {
	version, err := exec.CommandContext(context.Background(), "wine", "--version").Output()
	if err != nil {
		return "", fmt.Errorf("run wine, which the Debian packages wine and wine64 install: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	parent := filepath.Join(cache, "tacho-ci")
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return "", err
	}

	// The tests of several packages run at once, each in a process of its own.
	lock := flock.New(filepath.Join(parent, "wine.lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }() // Closing the descriptor frees the lock in any case.

	dir := filepath.Join(parent, "wine")
	stampFile := filepath.Join(dir, "made-from")
	stamp := fmt.Sprintf("%s%x\n", version, sha256.Sum256([]byte(randomLibrarySource)))
	if found, _ := os.ReadFile(stampFile); string(found) == stamp {
		return dir, nil
	}
	if err := makeTemplate(dir); err != nil {
		return "", fmt.Errorf("make a Wine prefix: %w", err)
	}
	return dir, os.WriteFile(stampFile, []byte(stamp), 0o600)
})

func makeTemplate(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o750); err != nil {
		return err
	}
	if err := run(command(dir, "wine", "wineboot", "--init")); err != nil {
		return err
	}
	// The server writes the registry's files as it ends.
	if err := waitForServer(dir); err != nil {
		return err
	}
	library := filepath.Join(dir, "drive_c", "windows", "system32", "bcryptprimitives.dll")
	compile := exec.CommandContext(context.Background(), CC, "-shared", "-o", library, "-x", "c", "-", "-ladvapi32")
	compile.Stdin = strings.NewReader(randomLibrarySource)
	return run(compile)
}

// copyTemplate fills the empty folder dir with a prefix that shares only C:\windows with the template.
func copyTemplate(from, dir string) error {
	for _, name := range []string{"system.reg", "user.reg", "userdef.reg", ".update-timestamp"} {
		content, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return err
		}
	}
	users, err := os.ReadDir(filepath.Join(from, "drive_c", "users"))
	if err != nil {
		return err
	}
	folders := []string{"dosdevices", "drive_c/ProgramData", "drive_c/Program Files"}
	for _, user := range users {
		for _, folder := range []string{"Temp", "AppData/Local", "AppData/Roaming"} {
			folders = append(folders, filepath.Join("drive_c", "users", user.Name(), folder))
		}
	}
	for _, folder := range folders {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o750); err != nil {
			return err
		}
	}
	links := map[string]string{
		"dosdevices/c:":   "../drive_c",
		"dosdevices/z:":   "/",
		"drive_c/windows": filepath.Join(from, "drive_c", "windows"),
	}
	for name, target := range links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// waitForServer waits until a prefix's server has ended, and removes the folder that held its socket.
func waitForServer(prefix string) error {
	if err := run(command(prefix, "wineserver", "--wait")); err != nil {
		return err
	}
	// Debian's Wine makes a temporary folder for each prefix, and keeps its name in this file.
	name, _ := os.ReadFile(filepath.Join(prefix, "wineserver"))
	if !strings.HasPrefix(string(name), "wine-") {
		return nil
	}
	return os.RemoveAll(filepath.Join(os.TempDir(), filepath.Base(string(name))))
}

func run(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
