// Command bench measures Tacho beside its peers, in turn and in the same run,
// and prints the figures as Markdown.
//
//	go run -C bench . [FLAG...] [ROW...]
//
// A missed target is a figure like any other. The exit code is 1 only when a
// measurement cannot be trusted, as when a session is not stored whole.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// row is one measurement that can be asked for by name.
type row struct {
	name, title string
	run         func(*bench, context.Context) error
}

var rows = []row{
	{"fit", "Fit time", (*bench).fit},
	{"points", "Control points", (*bench).points},
	{"size", "Stored size", (*bench).size},
	{"record", "Recording one sample", (*bench).record},
	{"pipeline", "From sampler to sealed session", (*bench).pipeline},
	{"close", "From close to the saved notice", (*bench).closing},
	{"edit", "Editing a long drive", (*bench).edit},
	{"read", "Reading a drive in progress", (*bench).read},
	{"long", "A long drive", (*bench).long},
	{"ending", "Many drives that end together", (*bench).ending},
	{"watched", "Drives that are watched", (*bench).watched},
	{"fleet", "A fleet in real time", (*bench).fleet},
}

// bench is what the rows share.
type bench struct {
	options
	report
	drives  []*drive // the first is the one that is sent under load
	scratch string
}

func main() {
	serveIfChild()
	// Every interrupt is caught, so that a second one cannot cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	err := run(ctx, os.Args[1:], os.Stdout)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	b := &bench{report: report{out}}
	b.options, err = parseOptions(args)
	if err != nil {
		return err
	}
	b.drives, err = loadDrives(b.drivesDir)
	if err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp(b.tempDir, "tacho-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()

	if err := b.introduce(); err != nil {
		return err
	}
	for _, r := range rows {
		if len(b.names) > 0 && !slices.Contains(b.names, r.name) {
			continue
		}
		if err := b.runRow(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

// introduce says what holds for every row.
func (b *bench) introduce() error {
	hardware, err := describeHardware(b.scratch)
	if err != nil {
		return err
	}
	b.say("%s A figure with a range is the median, and the least to the most, of the rounds.", hardware)
	if b.drives[0].simulated {
		b.say("There is no folder %s, so the drives are simulated. The targets were set on real ones.", b.drivesDir)
	}
	if b.profileDir != "" {
		b.say("Profiling is on, and slows what it measures.")
	}
	return nil
}

func (b *bench) runRow(ctx context.Context, r row) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	b.say("## %s", r.title)
	return r.run(b, ctx)
}

// inTurn runs each job once in each round. Each round starts with the next job,
// so that none is always first.
func (b *bench) inTurn(jobs ...func() error) error {
	for round := range b.rounds {
		for i := range jobs {
			job := jobs[(round+i)%len(jobs)]
			if err := job(); err != nil {
				return err
			}
		}
	}
	return nil
}
