package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// A release sets these through the linker. Any other build has what Go recorded.
var releaseVersion, releaseCommit string

type versionCommand struct{}

func (versionCommand) Run(e *env) error {
	recordedVersion, recordedCommit := recordedBuild()
	version := cmp.Or(releaseVersion, recordedVersion, "devel")
	details := fmt.Sprintf("%s %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if commit := cmp.Or(releaseCommit, recordedCommit); commit != "" {
		details = "commit " + commit + ", " + details
	}
	_, err := fmt.Fprintf(e.stdout, "tacho %s (%s)\n", version, details)
	return err
}

// recordedBuild returns what Go knew. "go install" of a version records no
// commit, and a build outside git records neither.
func recordedBuild() (version, commit string) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "", ""
	}
	if info.Main.Version != "(devel)" {
		version = info.Main.Version
	}
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			commit = fmt.Sprintf("%.12s", s.Value)
		}
	}
	return version, commit
}
