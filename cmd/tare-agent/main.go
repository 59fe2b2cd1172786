// Command tare-agent is tare's agent alone: small, static and without the
// Kubernetes client. tare copies it to pods and hosts.
package main

import (
	"fmt"
	"os"

	"tare/internal/agent"
	"tare/internal/agent/server"
)

func main() {
	if len(os.Args) < 2 || os.Args[1] != agent.Command {
		fmt.Fprintln(os.Stderr, "tare-agent is started by tare; pass it as `tare run --agent FILE`")
		os.Exit(2)
	}
	if err := server.Main(os.Args[2:], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
