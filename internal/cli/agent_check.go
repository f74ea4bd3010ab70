package cli

// This file finds what would keep an agent from working, while someone is at the terminal.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tacho-telemetry/tacho/internal/agent"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// answerTimeout is how long the server and ffmpeg each have to answer.
const answerTimeout = 10 * time.Second

// checkBrokerSchemes refuses an address that is not a broker's, such as that of the pages.
func checkBrokerSchemes(urls string) error {
	for address := range strings.SplitSeq(urls, ",") {
		scheme, _, found := strings.Cut(strings.ToLower(strings.TrimSpace(address)), "://")
		if found && !slices.Contains([]string{"nats", "tls", "ws", "wss"}, scheme) {
			return usage("--nats takes an address such as nats://host:4222 or tls://host:4222. That of the pages goes in --server")
		}
	}
	return nil
}

// checkNamedFFmpeg refuses an --ffmpeg that names no program. One on the PATH may be installed later.
func (f *videoFlags) checkNamedFFmpeg() error {
	if f.FFmpeg == "" {
		return nil
	}
	if _, err := exec.LookPath(f.FFmpeg); err != nil {
		return usage("--ffmpeg: %v", err)
	}
	return nil
}

// warnOfWhatIsAway tells of what the agent needs, and does not answer now.
func (f *agentFlags) warnOfWhatIsAway(e *env, config agent.Config) {
	if err := askBroker(config); err != nil {
		e.note("Warning: drives will wait in their logs, since the broker at %s cannot be used: %v", wire.BrokerAddress(f.NATS), err)
	}
	if err := f.askServer(e.ctx); err != nil {
		e.note("Warning: videos and links will not work while the server at %s is out of reach: %v", config.ServerURL, err)
	}
	if f.Capture == "" && f.Videos == "" {
		return
	}
	ctx, cancel := context.WithTimeout(e.ctx, answerTimeout)
	defer cancel()
	if err := config.Video.CheckFFmpeg(ctx); err != nil {
		e.note("Warning: no video can be recorded or cut: %v", err)
	}
}

func askBroker(config agent.Config) error {
	conn, err := nats.Connect(config.Sampler.URL, config.Sampler.NATS...)
	if err != nil {
		return errors.New(cmp.Or(wire.WhyNoConnection(err), err.Error()))
	}
	conn.Close()
	return nil
}

func (f *agentFlags) askServer(ctx context.Context) error {
	transport, err := f.transport()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(f.serverURL(), "/")+"/healthz", nil)
	if err != nil {
		return errors.New("its address is no URL") // The error would quote any password.
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}
