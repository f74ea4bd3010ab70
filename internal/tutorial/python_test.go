//go:build outside

package tutorial

import (
	"cmp"
	"os"
	"testing"
)

func TestTheTutorialWithItsPython(t *testing.T) {
	follow(t, cmp.Or(os.Getenv("TEST_PYTHON"), "python3"))
}
