// Package cli is the command line: flags, output, progress bars and exit codes.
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
	Agent      agentCommand      `cmd:"" help:"Follow the logs that a simulator writes, and send its drives."`
	Sessions   sessionsCommand   `cmd:"" help:"List, show, edit and rebuild sessions."`
	Journal    journalCommand    `cmd:"" help:"Correct a drive: notes, marks, faults, events and the trim, with undo and redo."`
	Export     exportCommand     `cmd:"" help:"Write sessions as a table."`
	Find       findCommand       `cmd:"" help:"List every moment in any drive at which a condition holds."`
	Video      videoCommand      `cmd:"" help:"Attach videos to a session, and line them up."`
	Attachment attachmentCommand `cmd:"" help:"Keep files with a session, such as its scenario or the engine's replay."`
	Token      tokenCommand      `cmd:"" help:"Make, list and revoke the tokens that give access."`
	Verify     verifyCommand     `cmd:"" help:"Check every checksum, and every curve against its samples."`
	Service    serviceCommand    `cmd:"" help:"Install tacho ingest as a Windows service, or uninstall it."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// These are the exit codes.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// env is what a command has of the world.
type env struct {
	ctx    context.Context
	stdin  io.Reader
	stdout io.Writer
	stderr io.Writer
}

// note tells the user something that is not the result.
func (e *env) note(format string, args ...any) {
	text := access.Redact(fmt.Sprintf(format, args...))
	fmt.Fprintln(e.stderr, printable(text))
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usage(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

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
	e := &env{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr}
	if len(args) == 0 {
		// The help is printed whatever the settings say, so they are not read.
		parser, _ := e.newParser(new(settings))
		_, _ = parser.Parse([]string{"--help"})
		return exitUsage
	}
	settings := new(settings)
	parser, printedHelp := e.newParser(settings)
	if err := settings.load(args, parser.Model.Node); err != nil {
		return e.reportUsage(err)
	}
	command, err := parser.Parse(args)
	if *printedHelp {
		return exitSuccess
	}
	if err != nil {
		return e.reportUsage(err)
	}
	return e.report(command.Run(e))
}

// newParser returns a parser of the command line, and a flag that it sets when
// it has printed the help.
func (e *env) newParser(settings *settings) (parser *kong.Kong, printedHelp *bool) {
	printedHelp = new(false)
	parser = kong.Must(new(commands),
		kong.Name("tacho"),
		kong.Description("Tacho records, scores and replays drives from training simulators."),
		kong.Writers(e.stdout, e.stderr),
		kong.Exit(func(int) { *printedHelp = true }), // kong exits only after the help.
		kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Resolvers(settings),
	)
	return parser, printedHelp
}

// reportUsage tells the user that the command line cannot be read, and returns the exit code.
func (e *env) reportUsage(err error) int {
	e.note("tacho: %v", err)
	e.note("Add --help for the usage.")
	return exitUsage
}

// report tells the user of a command's error, and returns the exit code.
func (e *env) report(err error) int {
	if err == nil {
		return exitSuccess
	}
	if errors.Is(err, errReported) {
		return exitFailure
	}
	if errors.Is(err, context.Canceled) {
		e.note("tacho: interrupted")
		return exitFailure
	}
	e.note("tacho: %v", err)
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		return exitUsage
	}
	return exitFailure
}
