package cli

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/tacho-telemetry/tacho"
	"github.com/tacho-telemetry/tacho/internal/agent"
	"github.com/tacho-telemetry/tacho/internal/logfile"
	"github.com/tacho-telemetry/tacho/sampler"
)

type agentCommand struct {
	agentFlags

	Run agentRunCommand `cmd:"" default:"1" help:"Follow the logs until interrupted. This is the default."`
	agentInstallCommands
}

type agentFlags struct {
	Logs    string        `setting:"" placeholder:"DIR" help:"The folder that simulators write their logs in. The default is logs, beside the default spool."`
	Rig     string        `setting:"" placeholder:"NAME" help:"The simulator's name, for logs that give none. The default is this machine's."`
	Silence time.Duration `setting:"" default:"30s" help:"A log that does not grow for this long ends as interrupted (${default})."`
	DiskMiB int64         `setting:"" name:"disk-mib" default:"20480" placeholder:"N" help:"The most that the folder of logs should hold (${default}). Videos give way first, and a drive is never dropped."`

	Watch   string `setting:"" group:"Finished files" placeholder:"DIR" help:"Also send each file in this folder, once it has not changed for --silence."`
	Profile string `setting:"" group:"Finished files" placeholder:"NAME|FILE" help:"How to read those files, as in tacho send."`

	videoFlags
	senderFlags
	logFlags
}

type agentRunCommand struct{}

func (*agentRunCommand) Run(e *env, c *agentCommand) error {
	config, err := c.agentConfig(c.logger(e.stderr))
	if err != nil {
		return err
	}
	return agent.Run(e.ctx, config)
}

// agentConfig checks the flags, and reads the files that they name.
func (f *agentFlags) agentConfig(log *slog.Logger) (agent.Config, error) {
	if f.Silence < minSilence || f.DiskMiB < 1 || f.DiskMiB > maxSpoolMiB {
		return agent.Config{}, usage("--silence or --disk-mib is out of range")
	}
	if err := tacho.CheckText(f.Rig); err != nil {
		return agent.Config{}, usage("--rig: %v", err)
	}
	if err := checkBrokerSchemes(f.NATS); err != nil {
		return agent.Config{}, err
	}
	natsOptions, err := f.brokerOptions()
	if err != nil {
		return agent.Config{}, err
	}
	config := agent.Config{
		Logs:      f.Logs,
		Rig:       f.Rig,
		Silence:   f.Silence,
		DiskLimit: f.DiskMiB << 20,
		Watch:     f.Watch,
		Sampler:   sampler.Config{URL: f.NATS, NATS: natsOptions, Domain: f.NATSDomain},
		ServerURL: userInfo.ReplaceAllString(f.serverURL(), "$1"),
		Log:       log,
	}
	if config.Video, err = f.videoOptions(&f.serverFlag); err != nil {
		return agent.Config{}, err
	}
	if config.Logs == "" {
		if config.Logs, err = agent.DefaultLogs(); err != nil {
			return agent.Config{}, usage("--logs: %v", err)
		}
	}
	if config.Rig == "" {
		config.Rig, _ = os.Hostname() // A session needs no rig.
	}
	if f.Watch != "" && f.Profile != "" {
		if config.Profile, err = logfile.LoadProfile(f.Profile); err != nil {
			return agent.Config{}, fmt.Errorf("--profile: %w", err)
		}
	}
	return config, nil
}
