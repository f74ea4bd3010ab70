package cli

// serviceCommand runs "tacho ingest" as a Windows service.
type serviceCommand struct {
	Install   serviceInstallCommand   `cmd:"" help:"Start tacho ingest with these flags now, and whenever Windows starts."`
	Uninstall serviceUninstallCommand `cmd:"" help:"Stop the service and remove it. The data folder stays."`
	Run       serviceRunCommand       `cmd:"" hidden:"" help:"Be the service. Only Windows runs this."`
}

type serviceInstallCommand struct {
	Ingest ingestCommand `embed:""`
}

type serviceUninstallCommand struct{}

type serviceRunCommand struct {
	Dir string `arg:"" help:"The folder with the service's settings and log."`
}
