//go:build !linux

package server

import (
	"errors"
	"io"
)

// Main fails: agents run on the Linux machines under test.
func Main([]string, io.Reader, io.Writer) error { return errors.New("the agent runs on Linux only") }
