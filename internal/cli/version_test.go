package cli_test

import (
	"regexp"
	"testing"
)

func TestVersionOfAnUnreleasedBuild(t *testing.T) {
	if out := run(t, "", "version").ok(t); !regexp.MustCompile(`^tacho (devel|v\d\S+) \((commit \w{12}, )?go.+ \w+/\w+\)\n$`).MatchString(out) {
		t.Error(out)
	}
}
