// Command export is "tacho export" as a program of its own.
package main

import "github.com/tacho-telemetry/tacho/internal/cli"

func main() { cli.Main("export") }
