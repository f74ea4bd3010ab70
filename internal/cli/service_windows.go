package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/sys/windows"

	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/server"
	"github.com/tacho-telemetry/tacho/internal/startup"
)

var ingestService = startup.Service{
	Name:        "Tacho",
	Description: "Stores drives from training simulators, and serves their scores and replays.",
}

// These files are in the service's folder.
const (
	serviceSettingsFile = "tacho.yaml"
	serviceLogFile      = "tacho.log"
	serviceCrashFile    = "crash.txt"
)

func serviceDir() (string, error) {
	programData, err := windows.KnownFolderPath(windows.FOLDERID_ProgramData, windows.KF_FLAG_DEFAULT)
	return filepath.Join(programData, "Tacho", "service"), err
}

func (c *serviceInstallCommand) Run(e *env, parsed *kong.Context) error {
	dir, err := serviceDir()
	if err != nil {
		return err
	}
	settingsPath := filepath.Join(dir, serviceSettingsFile)
	logPath := filepath.Join(dir, serviceLogFile)
	err = ingestService.CheckInstallable()
	if errors.Is(err, startup.ErrInstalled) {
		return fmt.Errorf("%w. Edit %s and restart it, or run: tacho service uninstall", err, settingsPath)
	}
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	kept, err := c.settingsToKeep(parsed)
	if err != nil {
		return err
	}
	if err := c.tryServing(e); err != nil {
		return err
	}

	if err := startup.MakeAdministratorsDir(dir); err != nil {
		return err
	}
	if err := kept.save(settingsPath); err != nil {
		return err
	}
	if err := ingestService.Install(e.ctx, program, "service", "run", dir); err != nil {
		_ = os.Remove(settingsPath) // The next install replaces it in any case.
		return fmt.Errorf("%w. Its log is %s", err, logPath)
	}
	e.note("The service %s is running, and starts with Windows.", ingestService.Name)
	e.note("Data:     %s", kept["data"])
	e.note("Settings: %s", settingsPath)
	e.note("Log:      %s", logPath)
	return nil
}

func (c *serviceInstallCommand) settingsToKeep(parsed *kong.Context) (keptSettings, error) {
	kept, err := keepSettings(parsed)
	if err != nil {
		return nil, err
	}
	if strings.Contains(c.Ingest.Data, "://") {
		kept["local"], err = filepath.Abs(cmp.Or(c.Ingest.Local, defaultLocalDir))
		if err != nil {
			return nil, err
		}
	}
	for name, value := range kept {
		path, _ := value.(string)
		if strings.HasSuffix(filepath.VolumeName(path), ":") && disk.IsWindowsShare(path) {
			return nil, usage(`--%s: a service cannot see a mapped drive. Give the path as \\server\share\folder`, name)
		}
	}
	return kept, nil
}

// tryServing starts the server here and stops it again, so that a wrong flag or a port in use is told of at once.
func (c *serviceInstallCommand) tryServing(e *env) error {
	errStarted := errors.New("it has started")
	quiet := &env{ctx: e.ctx, stdout: io.Discard, stderr: io.Discard}
	err := c.Ingest.serve(quiet, func(context.Context, *server.Server) error { return errStarted })
	if errors.Is(err, errStarted) {
		return nil
	}
	return cmp.Or(err, e.ctx.Err())
}

func (*serviceUninstallCommand) Run(e *env) error {
	dir, err := serviceDir()
	if err != nil {
		return err
	}
	if err := ingestService.Uninstall(e.ctx); err != nil {
		return err
	}
	// The settings may hold a password.
	if err := (disk.OS{}).RemoveAll(filepath.Join(dir, serviceSettingsFile)); err != nil {
		return err
	}
	e.note("The service is not installed any more. Its data and its log stay.")
	return nil
}

func (c *serviceRunCommand) Run() error {
	return ingestService.Run(func(ctx context.Context) int {
		log := startup.OpenLog(filepath.Join(c.Dir, serviceLogFile))
		defer log.Close()
		if err := recordCrashes(filepath.Join(c.Dir, serviceCrashFile), log); err != nil {
			fmt.Fprintln(log, "tacho: a crash will not be recorded:", err)
		}
		exitCode := runWithKeptSettings(ctx, log, "ingest", filepath.Join(c.Dir, serviceSettingsFile))
		fmt.Fprintln(log, "tacho: stopped with exit code", exitCode)
		return exitCode
	})
}

// recordCrashes has the Go runtime write a crash's report to a file, since a service has no standard error.
// It first moves the last report from that file to the log.
func recordCrashes(path string, log io.Writer) error {
	if report, _ := os.ReadFile(path); len(report) > 0 {
		fmt.Fprintf(log, "tacho: the last run crashed:\n%s\n", report)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}
