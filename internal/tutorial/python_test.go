//go:build outside

package tutorial

import (
	"cmp"
	"os"
	"testing"
)

func TestTheTutorialWithItsPython(t *testing.T) {
	follow(t, "tutorial.md", cmp.Or(os.Getenv("TEST_PYTHON"), "python3"))
}

func TestTheWalkThroughAStudy(t *testing.T) {
	follow(t, "analysis.md", cmp.Or(os.Getenv("TEST_PYTHON"), "python3"))
}
