//go:build unix

package cli

import (
	"fmt"
	"os"
	"syscall"
)

// checkOwner keeps root from leaving files in a service's folder that the service cannot open.
func checkOwner(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil // A folder that is not there yet has no other owner.
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if ok && stat.Uid != 0 {
		return fmt.Errorf("%s belongs to another user: run this as that one, with sudo -u '#%d'", dir, stat.Uid)
	}
	return nil
}
