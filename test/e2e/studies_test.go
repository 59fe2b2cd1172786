package e2e

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// A study is a built-in suite, and what a run of it must show.
type study struct {
	name string
	// anywhere lists the kinds of workload that it measures in the lab and on a cluster.
	anywhere string
	// clusterOnly lists those that need a Kubernetes API, and are skipped in the lab.
	clusterOnly string
	// needKernel lists the lab subjects that a kernel may be unable to make.
	needKernel string
	// onSecond gives it to the second test cluster, so that the two divide the work.
	// Its CNI needs a range for each node, so it takes no simulated nodes.
	onSecond bool
	// inLab and onCluster check what is known to be true there.
	inLab, onCluster func(report)
}

var studies = []study{
	{
		name: "confidential", anywhere: "tcp-stream udp-stream disk cpu memory", needKernel: "encrypted",
		onSecond: true,
		inLab: func(r report) {
			r.answers("plain", "encryption", "no")
			r.answers("user-space", "encryption", "yes")
			r.losesOver(0.5, "user-space/pod", "tcp-stream", "throughput")
			r.losesOver(0.5, "user-space/service", "tcp-stream", "throughput")
		},
		onCluster: func(r report) { r.answers("c", "encryption", "no") },
	},
	{
		name: "cluster", anywhere: "tcp-stream disk", clusterOnly: "api pod-start", needKernel: "encrypted",
		onSecond: true,
		inLab:    func(r report) { r.losesOver(0.5, "user-space/pod", "tcp-stream,direction=reverse", "throughput") },
	},
	{name: "underlay", anywhere: "tcp-rr tcp-stream redis", onSecond: true},
	{
		name: "cni", anywhere: "tcp-stream udp-stream http-download ftp scp tcp-rr tcp-crr", needKernel: "ipsec",
		inLab: func(r report) {
			for _, subject := range []string{"host", "routed", "bridge", "vxlan", "ebpf"} {
				r.answers(subject, "mtu", "yes")
				r.answers(subject, "encryption", "no")
			}
			r.answers("vxlan-1500", "mtu", "no", "path 1450")
			r.answers("wireguard-go", "encryption", "yes")
			r.losesOver(0.2, "vxlan-1500/pod", "tcp-stream", "throughput")
			r.losesOver(0.5, "wireguard-go/pod", "tcp-stream", "throughput")
			r.losesOver(0.5, "wireguard-go/service", "tcp-rr", "rate")
		},
		onCluster: func(r report) {
			r.answers("c", "mtu", "yes")
			r.answers("c", "encryption", "no")
			r.answers("c", "policy-ingress", "no")
			r.result("c/service", "tcp-crr", "rate")
		},
	},
	{
		name: "mitigations", anywhere: "disk http dns cpu syscall context-switch",
		clusterOnly: "api authz api-proxy burst schedule", needKernel: "ssbd-on",
	},
}

// losesOver fails the test unless a result is below its baseline by more than this fraction.
func (r report) losesOver(fraction float64, place, workload, metric string) {
	r.c.t.Helper()
	if x := r.result(place, workload, metric); x.Change == nil || x.Change.Value > -fraction {
		r.c.t.Errorf("%s has the change %+v, want a loss of over %v", x.Scope(), x.Change, fraction)
	}
}

// runStudy measures two rounds of a study, and checks that it has measured all that it planned.
func runStudy(t *testing.T, kinds string, args ...string) report {
	t.Helper()
	r := everyTrialWorked(tare(t, append([]string{"run", "--format", "json", "--rounds", "2"}, args...)...))
	for kind := range strings.FieldsSeq(kinds) {
		if !slices.ContainsFunc(r.Results, func(x summary.Result) bool { return x.Workload == kind && x.Primary }) {
			t.Errorf("no result of %s; skipped: %+v", kind, r.Skipped)
		}
	}
	if len(r.Missing) > 0 {
		t.Errorf("missing %+v", r.Missing)
	}
	hasEveryPlannedResult(r)
	pageHasItsSections(r)
	return r
}

// hasEveryPlannedResult demands two samples of each primary metric in each cell that was not skipped.
func hasEveryPlannedResult(r report) {
	r.c.t.Helper()
	run := r.c.saved()
	for _, w := range run.Plan.Workloads {
		for _, cell := range w.Cells {
			if run.Skipped(w.ID, cell) {
				continue
			}
			for _, metric := range w.Metrics {
				measured := func(x summary.Result) bool {
					return x.Subject == cell.Subject && x.Path == cell.Path && x.Label == w.ID &&
						x.Metric == string(metric.Name) && x.Primary && len(x.Samples) == 2 && x.Value > 0
				}
				if metric.Primary && !slices.ContainsFunc(r.Results, measured) {
					r.c.t.Errorf("%s on %s lacks two samples of %s", w.ID, cell, metric.Name)
				}
			}
		}
	}
}

func pageHasItsSections(r report) {
	r.c.t.Helper()
	page := r.c.page()
	for section, wanted := range map[string]bool{
		"answer": true, "workloads": true, "setup": true, "method": true,
		"changes":  slices.ContainsFunc(r.Results, func(x summary.Result) bool { return x.Primary && x.Change != nil }),
		"checks":   len(r.Checks) > 0,
		"warnings": len(r.Warnings) > 0,
	} {
		_, rest, found := strings.Cut(page, `<section id="`+section+`"`)
		body, _, _ := strings.Cut(rest, "</section>")
		if wanted && !found {
			r.c.t.Errorf("the page lacks the section %s", section)
		}
		if wanted && (section == "changes" || section == "workloads") && !strings.Contains(body, "<svg") {
			r.c.t.Errorf("the section %s has no chart", section)
		}
	}
}

// Serial, because it loads the machine fully, and adds nodes to a shared cluster.
// Its parts assert only very large differences of speed, so they may disturb each other.
func TestStudies(t *testing.T) {
	t.Run("in the lab", studiesInTheLab)
	t.Run("on the first cluster", func(t *testing.T) { studiesOnACluster(t, testcluster.First(t), false) })
	t.Run("on the second cluster", func(t *testing.T) { studiesOnACluster(t, testcluster.Second(t), true) })
}

func studiesInTheLab(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	needTools(t, "mkfs.ext4", "redis-server", "nginx", "vsftpd", "sshd", "dnsmasq", "haproxy")
	for _, s := range studies {
		t.Run(s.name, func(t *testing.T) {
			r := runStudy(t, s.anywhere, s.name)
			for _, skip := range r.Skipped {
				needsCluster := slices.Contains(strings.Fields(s.clusterOnly), skip.Workload) || skip.Check == "policy"
				needsKernel := slices.Contains(strings.Fields(s.needKernel), skip.Subject) && skip.Workload == ""
				if skip.Reason == "" || !needsCluster && !needsKernel {
					t.Errorf("%s was skipped: %s", skip.What(), skip.Reason)
				}
			}
			if !strings.Contains(r.Title, "stand-in") {
				t.Errorf("the title %q hides that these are stand-ins", r.Title)
			}
			if s.inLab != nil {
				s.inLab(r)
			}
		})
	}
}

func studiesOnACluster(t *testing.T, cluster testcluster.Cluster, isSecond bool) {
	t.Parallel()
	cluster.Own(t)
	subject := "c=kubernetes,storage-class=local,context=" + cluster.Context + ",image=" + cluster.ToolsImage(t)
	for _, s := range studies {
		if s.onSecond != isSecond {
			continue
		}
		t.Run(s.name, func(t *testing.T) {
			r := runStudy(t, s.anywhere+" "+s.clusterOnly, s.name, "--kubeconfig", cluster.Kubeconfig,
				"--subject", subject, "--yes", "--allow", "disruptive,privileged,cluster-wide")
			for _, skip := range r.Skipped {
				t.Errorf("%s was skipped: %s", skip.What(), skip.Reason)
			}
			if strings.Contains(r.Title, "stand-in") {
				t.Errorf("a real cluster has the title %q", r.Title)
			}
			if s.onCluster != nil {
				s.onCluster(r)
			}
		})
	}
}
