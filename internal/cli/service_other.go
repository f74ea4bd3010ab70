//go:build !windows

package cli

var errNoServices = usage("tacho service is for Windows. On Linux, use the systemd unit in deploy/systemd")

func (*serviceInstallCommand) Run() error { return errNoServices }

func (*serviceUninstallCommand) Run() error { return errNoServices }

func (*serviceRunCommand) Run() error { return errNoServices }
