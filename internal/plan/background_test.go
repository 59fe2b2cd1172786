package plan

import (
	"fmt"
	"strings"
	"testing"

	"tare/internal/lists"
)

// planOf plans workloads, which have spaces between them, on one subject.
func planOf(t *testing.T, subject, workloads string) (*Plan, error) {
	t.Helper()
	flags := lists.Map(strings.Fields(workloads), func(w string) string { return "workload=" + w })
	return load(t, "title: contention", append(flags, "subject="+subject)...)
}

func TestEachBackgroundHasOneIdleBaseline(t *testing.T) {
	for workloads, want := range map[string]string{
		"tcp-rr,background=tcp-stream": "tcp-rr,background=none tcp-rr,background=tcp-stream<tcp-rr,background=none",
		"tcp-rr,background=[none,tcp-stream]": "tcp-rr,background=none " +
			"tcp-rr,background=tcp-stream<tcp-rr,background=none",
		"dns,background=tcp-stream dns": "dns,background=tcp-stream<dns dns",
		"udp-rr udp-rr,background=tcp-stream,size=1KiB": "udp-rr udp-rr,background=none,size=1KiB " +
			"udp-rr,background=tcp-stream,size=1KiB<udp-rr,background=none,size=1KiB",
		"tcp-crr,background=none": "tcp-crr,background=none",
	} {
		p, err := planOf(t, "vxlan", workloads)
		if err != nil {
			t.Fatal(err)
		}
		got := lists.Map(p.Workloads, func(w Workload) string { return strings.TrimSuffix(w.ID+"<"+w.Idle, "<") })
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, want %s", workloads, got, want)
		}
	}
}

func TestNoBackgroundAndOneClientMatchARunWithoutTheKeys(t *testing.T) {
	p, err := planOf(t, "vxlan", "tcp-rr,background=none,clients=1")
	if err != nil {
		t.Fatal(err)
	}
	if m := p.Workloads[0].Meanings; !m["background"].IsDefault || !m["clients"].IsDefault {
		t.Errorf("got %+v", m)
	}
}

func TestContentionThatCannotBeMeasuredIsRefused(t *testing.T) {
	for workloads, want := range map[string]string{
		"tcp-rr,background=tcp-stream,engine=sockperf":       "background= needs engine=builtin",
		"dns,background=tcp-stream,engine=dnsperf":           "background= needs engine=builtin",
		"http,background=tcp-stream,url=http://127.0.0.1:1/": "url= has none",
		"tcp-stream,clients=2,engine=iperf3":                 "clients= needs engine=builtin",
		"tcp-rr,clients=2,background=tcp-stream":             "just one of the clients",
		"tcp-stream,clients=33":                              "its 32 serve at most 31",
		"tcp-rr,background=tcp-stream,paths=service tcp-rr,paths=pod": "tcp-rr is the baseline of " +
			"tcp-rr,background=tcp-stream, and does not run on vxlan/service",
	} {
		if _, err := planOf(t, "vxlan", workloads); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", workloads, err, want)
		}
	}
}
