//go:build !linux

package lab

import (
	"context"
	"runtime"

	"tare/internal/target"
	"tare/internal/vocab"
)

const useLinux = "run tare in a Linux virtual machine, or measure a cluster with --context NAME"

func needsLinux() error {
	return target.Unsupported("the lab needs Linux, and this is %s; %s", runtime.GOOS, useLinux)
}

// Main fails: the lab needs Linux.
func Main([]string) error { return needsLinux() }

func open(context.Context, string, spec) (target.Subject, error) { return nil, needsLinux() }

func doctor(context.Context, target.Request) []target.Finding {
	return []target.Finding{
		{Name: "linux", Status: vocab.No, Detail: "this is " + runtime.GOOS, Remedy: useLinux, Essential: true},
	}
}

func clean(context.Context, target.Request) ([]string, error) { return nil, nil }
