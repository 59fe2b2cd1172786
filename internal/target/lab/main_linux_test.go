package lab

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/server"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/network"
)

// TestMain lets the test binary stand in for tare's as init process and agent.
func TestMain(m *testing.M) {
	var err error
	switch args := append(os.Args[1:], ""); args[0] {
	case Command:
		err = Main(os.Args[2:])
	case agent.Command:
		err = server.Main(os.Args[2:], os.Stdin, os.Stdout)
	default:
		// A race must end a child process, because nobody reads its standard error while it lives.
		if err = os.Setenv("GORACE", "halt_on_error=1 "+os.Getenv("GORACE")); err == nil {
			os.Exit(m.Run())
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// openLab builds a subject written as on the command line.
func openLab(t *testing.T, text string) *subject {
	t.Helper()
	spec := specOf(text)
	description, err := spec.describe()
	if err != nil {
		t.Fatal(err)
	}
	spec.Needs.Paths = description.Paths
	s, err := open(t.Context(), text, spec)
	if errors.Is(err, errors.ErrUnsupported) {
		testenv.Lack(t, "lab", err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return s.(*subject)
}

func pairOf(t *testing.T, s *subject, path vocab.Path) *target.Group {
	t.Helper()
	pair, err := s.Group(t.Context(), path, target.Placement{})
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

var brief = probe.Slice{Warmup: 5 * time.Millisecond, Duration: 30 * time.Millisecond}

// try runs one trial of a workload, written as on the command line.
func try(t *testing.T, pair *target.Group, text string, slice probe.Slice) (workload.Outcome, error) {
	t.Helper()
	given, kinds := specOf(text), network.Kinds()
	kind := kinds[slices.IndexFunc(kinds, func(k workload.Kind) bool { return k.Name == string(given.Kind) })]
	values := param.Values{}
	for _, decl := range kind.Params {
		if value, ok := given.Options[decl.Name]; ok {
			values[decl.Name] = value
		} else if len(decl.Defaults) > 0 {
			values[decl.Name] = decl.Defaults[0]
		}
	}
	instance, err := kind.Start(t.Context(), workload.Site{Group: pair, Token: probe.NewToken()}, values)
	if err != nil {
		t.Fatal(err)
	}
	defer instance.Close(t.Context())
	return instance.Trial(t.Context(), slice)
}

// loadAndProve loads one pair and reads the path counters of another, which is usually the same.
func loadAndProve(t *testing.T, watched, loaded *target.Group, text string) (target.PathReport, target.Traffic) {
	t.Helper()
	readPath, err := watched.WatchPath(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// The proofs need some traffic, and a busy machine takes longer to move it. Every trial counts.
	var traffic target.Traffic
	for slice := brief; traffic.Sent+traffic.Returned < 10_000; slice.Duration *= 2 {
		outcome, err := try(t, loaded, text, slice)
		if err != nil || slice.Duration > 5*time.Second {
			t.Fatalf("%s moved %+v: %v", text, traffic, err)
		}
		traffic.Sent += outcome.Traffic.Sent
		traffic.Returned += outcome.Traffic.Returned
		traffic.Connections += outcome.Traffic.Connections
		traffic.Datagrams = outcome.Traffic.Datagrams
	}
	report, err := readPath(t.Context(), traffic)
	if err != nil {
		t.Fatal(err)
	}
	return report, traffic
}

func failed(report target.PathReport) []record.Proof {
	return slices.DeleteFunc(slices.Clone(report.Proofs), record.Proof.Holds)
}
