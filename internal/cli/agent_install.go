package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/agent"
	"github.com/tacho-telemetry/tacho/internal/disk"
	"github.com/tacho-telemetry/tacho/internal/startup"
)

// agentInstallCommands run the agent in the background of a user's desktop. A log-on leads to "supervise", which
// keeps "supervised" running. That is the agent itself, with the settings that "install" has kept.
type agentInstallCommands struct {
	Install    agentInstallCommand    `cmd:"" help:"Start the agent with these flags now, and whenever you log on."`
	Uninstall  agentUninstallCommand  `cmd:"" help:"Stop the installed agent, and start it no more. Logs of drives stay."`
	Start      agentStartCommand      `cmd:"" help:"Start the installed agent, or start it again."`
	Stop       agentStopCommand       `cmd:"" help:"Stop the installed agent until the next log-on."`
	Supervise  agentSuperviseCommand  `cmd:"" hidden:""`
	Supervised agentSupervisedCommand `cmd:"" hidden:""`
}

const (
	// logOnName names the agent in the desktop's list of what starts at log-on.
	logOnName = "tacho-agent"
	// agentTrial is how long the agent is tried before it is installed.
	agentTrial = 500 * time.Millisecond
)

// installedAgent has the files of this user's agent, whether or not they exist.
type installedAgent struct {
	program    string
	dir        string
	settings   string
	log        string
	supervisor startup.Supervisor
}

func findInstalledAgent() (installedAgent, error) {
	settingsDir, logDir, err := startup.UserDirs()
	if err != nil {
		return installedAgent{}, err
	}
	program, err := os.Executable()
	if err != nil {
		return installedAgent{}, err
	}
	dir := filepath.Join(settingsDir, "tacho")
	return installedAgent{
		program:    program,
		dir:        dir,
		settings:   filepath.Join(dir, "agent.yaml"),
		log:        filepath.Join(logDir, "tacho", "agent.log"),
		supervisor: startup.Supervisor{LockPrefix: filepath.Join(dir, "agent")},
	}, nil
}

// requireInstalledAgent is findInstalledAgent for a command that needs one, and takes none of the agent's flags.
func requireInstalledAgent(parsed *kong.Context) (installedAgent, error) {
	for _, flag := range parsed.Flags() {
		if typed(parsed, flag.Name) {
			return installedAgent{}, usage("--%s has no effect here. Give it to tacho agent install", flag.Name)
		}
	}
	installed, err := findInstalledAgent()
	if err != nil {
		return installedAgent{}, err
	}
	if !installed.exists() {
		return installedAgent{}, errors.New("the agent is not installed. Run: tacho agent install")
	}
	return installed, nil
}

func (a installedAgent) exists() bool {
	_, err := os.Stat(a.settings)
	return !errors.Is(err, fs.ErrNotExist)
}

func (a installedAgent) start(ctx context.Context) error {
	clearSettingVariables()
	if err := a.supervisor.Start(ctx, a.dir, a.program, "agent", "supervise"); err != nil {
		return fmt.Errorf("start the agent: %w", err)
	}
	return nil
}

func (a installedAgent) addAtLogOn() error {
	if runtime.GOOS == "windows" {
		// Windows gives the command a console window. "start" ends at once, and that closes the window.
		return startup.AddAtLogOn(logOnName, a.program, "agent", "start")
	}
	return startup.AddAtLogOn(logOnName, a.program, "agent", "supervise")
}

type agentInstallCommand struct{}

func (*agentInstallCommand) Run(e *env, c *agentCommand, parsed *kong.Context) error {
	installed, err := findInstalledAgent()
	if err != nil {
		return err
	}
	config, err := c.agentConfig(slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	if err := c.checkNamedFFmpeg(); err != nil {
		return err
	}
	kept, err := keepSettings(parsed)
	if err != nil {
		return err
	}
	// The default folder depends on variables that a log-on may not have.
	if kept["logs"], err = filepath.Abs(config.Logs); err != nil {
		return err
	}
	if err := disk.MakeDirs(disk.OS{}, installed.dir); err != nil {
		return err
	}

	if err := installed.supervisor.Stop(e.ctx); err != nil {
		return err
	}
	installErr := installed.tryAndKeep(e.ctx, config, kept)
	if installErr != nil && !installed.exists() {
		return installErr
	}
	// If the new settings have failed, this brings back the agent with its earlier ones.
	if err := errors.Join(installErr, installed.start(context.WithoutCancel(e.ctx))); err != nil {
		return err
	}
	e.note("The agent is running, and starts whenever you log on.")
	e.note("Drives:   %s", kept["logs"])
	e.note("Settings: %s", installed.settings)
	e.note("Log:      %s", installed.log)
	c.warnOfWhatIsAway(e, config)
	return nil
}

// tryAndKeep first runs the agent here for a moment, so that what would stop it is told of at once, and not in a log.
func (a installedAgent) tryAndKeep(ctx context.Context, config agent.Config, kept keptSettings) error {
	trial, cancel := context.WithTimeout(ctx, agentTrial)
	defer cancel()
	if err := agent.Run(trial, config); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if err := a.addAtLogOn(); err != nil {
		return err
	}
	return kept.save(a.settings)
}

type agentUninstallCommand struct{}

func (*agentUninstallCommand) Run(e *env) error {
	installed, err := findInstalledAgent()
	if err != nil {
		return err
	}
	if err := startup.RemoveAtLogOn(logOnName); err != nil {
		return err
	}
	// Without the folder, no agent was ever installed.
	if err := installed.supervisor.Stop(e.ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The settings may hold a token.
	if err := (disk.OS{}).RemoveAll(installed.settings); err != nil {
		return err
	}
	e.note("The agent is not installed any more. Drives that it has not sent stay in their folder.")
	return nil
}

type agentStartCommand struct{}

func (*agentStartCommand) Run(e *env, parsed *kong.Context) error {
	installed, err := requireInstalledAgent(parsed)
	if err != nil {
		return err
	}
	if err := installed.start(e.ctx); err != nil {
		return err
	}
	e.note("The agent has been started. Its log is %s", installed.log)
	return nil
}

type agentStopCommand struct{}

func (*agentStopCommand) Run(e *env, parsed *kong.Context) error {
	installed, err := requireInstalledAgent(parsed)
	if err != nil {
		return err
	}
	return installed.supervisor.Stop(e.ctx)
}

type agentSuperviseCommand struct{}

func (*agentSuperviseCommand) Run(e *env, parsed *kong.Context) error {
	installed, err := requireInstalledAgent(parsed)
	if err != nil {
		return err
	}
	clearSettingVariables()
	log := startup.OpenLog(installed.log)
	defer log.Close()
	err = installed.supervisor.Run(e.ctx, log, installed.program, "agent", "supervised")
	if err != nil {
		fmt.Fprintln(log, "tacho:", err) // Nobody sees this command's standard error.
	}
	return err
}

type agentSupervisedCommand struct{}

func (*agentSupervisedCommand) Run(e *env) error {
	installed, err := findInstalledAgent()
	if err != nil {
		return err
	}
	ctx, finish := context.WithCancel(e.ctx)
	defer finish()
	go func() {
		_, _ = io.Copy(io.Discard, e.stdin) // Its end, or any error, means that the supervisor wants no more.
		finish()
	}()
	if runWithKeptSettings(ctx, e.stderr, "agent", installed.settings) != exitSuccess {
		return errReported
	}
	return nil
}
