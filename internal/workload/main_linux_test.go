package workload_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/server"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/target/lab"
	"tare/internal/testenv"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/apps"
	"tare/internal/workload/command"
	"tare/internal/workload/dns"
	"tare/internal/workload/http"
	"tare/internal/workload/network"
)

// TestMain lets the test binary stand in for tare's as the lab and as an agent.
func TestMain(m *testing.M) {
	var err error
	switch args := append(os.Args[1:], ""); args[0] {
	case lab.Command:
		err = lab.Main(os.Args[2:])
	case agent.Command:
		err = server.Main(os.Args[2:], os.Stdin, os.Stdout)
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func networkKinds() []workload.Kind {
	return slices.Concat(network.Kinds(), http.Kinds(), dns.Kinds(), apps.Kinds(), command.Kinds())
}

// A load is a workload with all its parameters.
type load struct {
	workload.Kind
	workload.Description
	values param.Values
}

// parse reads a workload written as its kind and parameters, with spaces between them.
func parse(t *testing.T, text string) load {
	t.Helper()
	words, kinds := strings.Fields(text), networkKinds()
	l := load{values: param.Values{}}
	l.Kind = kinds[slices.IndexFunc(kinds, func(k workload.Kind) bool { return k.Name == words[0] })]
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		l.values[name] = param.Text(value)
	}
	if l.Expand != nil {
		expanded, err := l.Expand(l.values)
		must(t, err)
		l.values = expanded[0]
	}
	for _, decl := range l.Params {
		if _, given := l.values[decl.Name]; !given && len(decl.Defaults) > 0 {
			l.values[decl.Name] = decl.Defaults[0]
		}
	}
	var err error
	l.Description, err = l.Describe(l.values)
	must(t, err)
	return l
}

// start readies the workload until the test ends.
func (l load) start(t *testing.T, site workload.Site) workload.Instance {
	t.Helper()
	for _, program := range slices.Concat(l.Needs.Programs, l.MayNeed) {
		testenv.Program(t, program.Name)
	}
	instance, err := l.Start(t.Context(), site, l.values)
	must(t, err)
	t.Cleanup(func() { must(t, instance.Close(context.WithoutCancel(t.Context()))) })
	return instance
}

// labSite builds a lab, and returns its pod path.
func labSite(t *testing.T) workload.Site {
	t.Helper()
	kinds := lab.Kinds()
	routed := kinds[slices.IndexFunc(kinds, func(k target.Kind) bool { return k.Name == "routed" })]
	subject, err := routed.Open(t.Context(), target.Request{
		Name: routed.Name, Needs: target.Needs{Paths: []vocab.Path{vocab.Pod}},
	})
	if errors.Is(err, errors.ErrUnsupported) {
		testenv.Lack(t, "lab", err.Error())
	}
	must(t, err)
	t.Cleanup(func() { must(t, subject.Close(context.WithoutCancel(t.Context()))) })
	group, err := subject.(target.Network).Group(t.Context(), vocab.Pod, target.Placement{})
	must(t, err)
	return workload.Site{Subject: subject, Path: vocab.Pod, Group: group, Token: probe.NewToken()}
}
