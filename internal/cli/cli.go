// Package cli is the command line: flags, wiring, progress bars and exit codes.
//
// Results go to standard output, and progress and warnings to standard error.
// The exit code is 0 on success, 1 on failure and 2 on wrong usage.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // for --timezone on Windows

	"github.com/alecthomas/kong"

	"github.com/tacho-telemetry/tacho/internal/access"
)

type commands struct {
	Config string `help:"Read settings from a YAML file." placeholder:"FILE"`

	Demo       demoCommand       `cmd:"" help:"Run the service, with simulated drives sent through it."`
	Ingest     ingestCommand     `cmd:"" help:"Run the service: store drives, and serve the API and the pages."`
	Send       sendCommand       `cmd:"" help:"Send a drive from a file, and wait until it is saved."`
	Sessions   sessionsCommand   `cmd:"" help:"List, show, edit and rebuild sessions."`
	Journal    journalCommand    `cmd:"" help:"Correct a drive: notes, marks, faults, events and the trim, with undo and redo."`
	Export     exportCommand     `cmd:"" help:"Write sessions as a table."`
	Video      videoCommand      `cmd:"" help:"Attach videos to a session, and line them up."`
	Attachment attachmentCommand `cmd:"" help:"Keep files with a session, such as its scenario or the engine's replay."`
	Token      tokenCommand      `cmd:"" help:"Make, list and revoke the tokens that give access."`
	Verify     verifyCommand     `cmd:"" help:"Check every checksum, and every curve against its samples."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// env is what a command has of the world.
type env struct {
	ctx            context.Context
	stdin          io.Reader
	stdout, stderr io.Writer
}

// note tells the user something that is not the result.
func (e *env) note(format string, args ...any) {
	fmt.Fprintln(e.stderr, printable(access.Redact(fmt.Sprintf(format, args...))))
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// Main runs a program whose arguments follow the given ones, and exits. The
// first interrupt asks the command to finish, and a second ends it at once.
func Main(command ...string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, append(command, os.Args[1:]...), os.Stdin, os.Stdout, os.Stderr))
}

// Run runs one command, and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	e := &env{ctx, stdin, stdout, stderr}
	helped := false
	settings := new(settings)
	parser := kong.Must(new(commands), kong.Name("tacho"), kong.Description("Tacho records, scores and replays drives from training simulators."),
		kong.Writers(stdout, stderr), kong.Exit(func(int) { helped = true }), kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.Resolvers(settings))
	if len(args) == 0 {
		_, _ = parser.Parse([]string{"--help"})
		return 2
	}
	var command *kong.Context
	err := settings.load(args, parser.Model.Node)
	if err == nil {
		command, err = parser.Parse(args)
	}
	if helped {
		return 0
	} else if err != nil {
		e.note("tacho: %v", err)
		e.note("Add --help for the usage.")
		return 2
	}
	switch err := command.Run(e); {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
	case errors.Is(err, context.Canceled):
		e.note("tacho: interrupted")
	default:
		if e.note("tacho: %v", err); errors.As(err, new(usageError)) {
			return 2
		}
	}
	return 1
}
