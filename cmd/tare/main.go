// Command tare measures what a layer of a cluster costs.
package main

import (
	"os"

	"tare/internal/cli"
)

//go:generate sh -c "go run . schema >../../docs/suite.schema.json"

func main() {
	os.Exit(cli.Main(os.Args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
