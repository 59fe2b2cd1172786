package redact_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/report/redact"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
)

const arn = "arn:aws:eks:eu-west-1:123456789012:cluster/acme"

func options(pairs ...string) param.Values {
	values := param.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values[pairs[i]] = param.Text(pairs[i+1])
	}
	return values
}

// private returns a summary in which all that must go holds "acme", or is an address.
func private() *summary.Summary {
	s := summarytest.Lab().Rewritten(func(field, text string) string {
		if field == "Kind" {
			return text
		}
		return strings.NewReplacer("vxlan", arn, "macvlan", "acme-prod").Replace(text)
	})
	s.Title = "acme-prod against the rest"
	s.Subjects[1].Options = options("client", "ssh://acme-admin@gate.acme.example:2222", "server", "acme-db", "dir", "/mnt/acme data")
	s.Subjects[2].Options = options("context", arn, "node-selector", "team=acme-pay", "pod-template", "acme/pod.yaml")
	s.Subjects[3].Options = options("context", "acme-prod", "client-node", "acme-n1", "mtu", "9000")
	fact := func(name string, private bool, a, b string) summary.Fact {
		return summary.Fact{Name: name, Private: private, Values: []string{"", "", a, b, ""}}
	}
	s.Environment = []summary.Fact{
		fact("namespace", true, "acme-ns", "acme-ns"),
		fact("nodes", true, "acme-n1; acme-n10 | acme-n2", "ip-10-1-2-3.acme.internal; unknown"),
		fact("addresses", true, "192.0.2.7", "2001:db8::7"),
		fact("image", false, "registry.acme.example/acme-team/tools:1", "busybox:1.35"),
		fact("device", false, "acme-nas:/export", "/dev/sda"),
		fact("storage parameters", false, "type=gp3 kmsKeyId=acme", "share=/acme/x"),
		fact("kernel command line", false, "root=UUID=acme mitigations=off", "systemd.hostname=acme-x"),
		fact("container runtime", false, "containerd://1.7.2", ""),
		fact("kernel", false, "5.15.153.1-wsl", "6.1.0"),
	}
	s.Resources = []summary.Resource{{Node: "acme-n3"}}
	s.Warnings = append(s.Warnings, summary.Warning{Message: "acme-n10 in acme-ns, on acme-prod/pod, runs acme-db."})
	s.Skipped = append(s.Skipped, summary.Skip{File: "/home/acme-me/run.jsonl", Reason: `Get "https://api.acme.example:6443/x": ` +
		`dial tcp [2001:db8::9%eth0]:6443, 198.51.100.4:80 or fe80::1: lookup dns.acme.example on 192.0.2.7:53 from 02:42:ac:11:00:02 at 12:30:45`})
	s.Method.Runs[0].Command = []string{
		"tare", "run", "--context", "acme-prod", "--kubeconfig=/etc/acme.conf", "-n", "acme-other",
		"--subject", "x=kubernetes,context=acme-gone,server-node=acme-n4",
	}
	return s
}

func encode(t *testing.T, s *summary.Summary) string {
	t.Helper()
	data, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestNothingPrivateIsLeft(t *testing.T) {
	s := private()
	redact.Summary(s)
	text := encode(t, s)
	for _, secret := range []string{"acme", "123456789012", "10-1-2-3", "192.0.2", "198.51", "2001:db8", "fe80", "ac:11"} {
		if i := strings.Index(text, secret); i >= 0 {
			t.Errorf("%s is left in %s", secret, text[max(i-40, 0):min(i+40, len(text))])
		}
	}
	for _, kept := range []string{"5.15.153.1-wsl", "containerd://1.7.2", "12:30:45", "type=gp3", "mitigations=off", "tools:1", `"mtu":"9000"`, "; unknown", "wireguard", "--context"} {
		if !strings.Contains(text, kept) {
			t.Errorf("%s is gone", kept)
		}
	}
}

func TestEachNameHasOneAlias(t *testing.T) {
	s := private()
	s.Subjects[4].Name = "cluster-1"
	redact.Summary(s)
	name := s.Subjects[3].Name
	if name != "cluster-3" || s.Subjects[2].Name != "cluster-2" {
		t.Errorf("got %s and %s, want aliases that no other subject has", s.Subjects[2].Name, name)
	}
	for _, got := range []string{s.Results[3].Subject, s.Subjects[3].Options["context"].String(), s.Method.Runs[0].Command[3], strings.Fields(s.Title)[0]} {
		if got != name {
			t.Errorf("got %s, want %s", got, name)
		}
	}
}

func TestANameThatIsAWordLeavesProseAlone(t *testing.T) {
	s := summarytest.Lab()
	s.Subjects[1].Name, s.Subjects[1].Options = "a", options("context", "a", "namespace", "default")
	s.Subjects[2].Options = options("context", "pod")
	s.Environment = []summary.Fact{{Name: "context", Private: true, Values: []string{"a"}}, {Name: "runtime class", Values: []string{"default"}}}
	s.Warnings[0].Message = `a pod on a/pod in "default" is slow by default`
	redact.Summary(s)
	got := []string{s.Subjects[1].Name, s.Environment[0].Values[0], s.Environment[1].Values[0], s.Results[1].Path, s.Warnings[0].Message}
	want := []string{"cluster-1", "cluster-1", "default", "pod", `a pod on cluster-1/pod in "namespace-1" is slow by default`}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASummaryWithNothingPrivateStaysAsItIs(t *testing.T) {
	s := summarytest.Large()
	redact.Summary(s)
	if encode(t, s) != encode(t, summarytest.Large()) {
		t.Error("it changed")
	}
}
