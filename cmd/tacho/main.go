// Command tacho records, scores and replays drives from training simulators.
// It holds every command: run it with --help.
package main

import "github.com/tacho-telemetry/tacho/internal/cli"

func main() { cli.Main() }
