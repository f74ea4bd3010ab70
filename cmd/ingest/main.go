// Command ingest is "tacho ingest" as a program of its own.
package main

import "github.com/tacho-telemetry/tacho/internal/cli"

func main() { cli.Main("ingest") }
