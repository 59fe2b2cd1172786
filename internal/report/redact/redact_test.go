package redact_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"tare/internal/analysis"
	"tare/internal/param"
	"tare/internal/report/redact"
	"tare/internal/summary"
	"tare/internal/summary/summarytest"
)

const arn = "arn:aws:eks:eu-west-1:123456789012:cluster/acme"

type option struct {
	key, value string
	identity   param.Identity
}

func configure(s *summary.Subject, options ...option) {
	s.Options, s.Meanings = param.Values{}, param.Meanings{}
	for _, o := range options {
		s.Options[o.key], s.Meanings[o.key] = param.Text(o.value), param.Meaning{Private: o.identity}
	}
}

// private returns a summary in which all that must go holds "acme", or is an address.
func private() *summary.Summary {
	s := summarytest.Lab().Rewritten(func(kind summary.TextKind, text string) string {
		if kind == summary.Term {
			return text
		}
		return strings.NewReplacer("vxlan", arn, "macvlan", "acme-prod").Replace(text)
	})
	analysis.Advise(s)
	s.Title = "acme-prod against the rest"
	configure(&s.Subjects[1], option{"client", "ssh://acme-admin@gate.acme.example:2222", param.HostName},
		option{"server", "acme-db", param.HostName}, option{"dir", "/mnt/acme data", param.FilePath})
	configure(&s.Subjects[2], option{"context", arn, param.ClusterName},
		option{"node-selector", "team=acme-pay", param.Labels}, option{"client-selector", "acme-gpu", param.Labels},
		option{"url", "https://acme-bot:$PASSWORD@acme-shop:8443/cart?tenant=acme-7", param.URL},
		option{"headers", "X-Tenant: acme <8>", param.Headers}, option{"host", "host: acme-front", param.Headers},
		option{"pod-template", "acme/pod.yaml", param.FilePath})
	configure(&s.Subjects[3], option{"context", "acme-prod", param.ClusterName},
		option{"client-node", "acme-n1", param.NodeName}, option{"mtu", "9000", ""},
		option{"tenant", "acme and sons", param.OtherName}, option{"ticket", "acme-42", "of-a-later-release"})
	naming := func(identity param.Identity, a, b string) summary.Fact {
		return summary.Fact{Identifies: identity, Private: identity != param.ImageName, Values: []string{a, b}}
	}
	in := func(form summary.Form, a, b string) summary.Fact {
		return summary.Fact{Form: form, Values: []string{a, b}}
	}
	s.Environment = []summary.Fact{
		naming(param.NamespaceName, "acme-ns", "acme-ns"),
		naming(param.NodeName, "acme-n1, acme-n10, acme-n2", "ip-10-1-2-3.acme.internal, unknown"),
		naming(param.Address, "192.0.2.7", "2001:db8::7"),
		naming(param.ImageName, "registry.acme.example/acme-team/tools:1", "busybox:1.35"),
		in(summary.MountSource, "acme-nas:/export", "/dev/sda"),
		in(summary.KeyValues, "type=gp3 kmsKeyId=acme", "share=/acme/x"),
		in(summary.KeyValues, "root=UUID=acme mitigations=off", "systemd.hostname=acme-x"),
		in("", "containerd://1.7.2", ""),
		in(summary.VersionNumber, "5.15.153.1-wsl", "6.1.0"),
	}
	s.Resources = []summary.Resource{{Node: "acme-n3"}}
	s.Warnings = append(s.Warnings, summary.Warning{Message: "acme-n10 in acme-ns, on acme-prod/pod, runs acme-db."})
	s.Skipped = append(s.Skipped, summary.Skip{
		File: "/home/acme-me/run.jsonl",
		Reason: `Get "https://api.acme.example:6443/x": dial tcp [2001:db8::9%eth0]:6443, 198.51.100.4:80 ` +
			`or fe80::1: lookup dns.acme.example on 192.0.2.7:53 from 02:42:ac:11:00:02 at 12:30:45`,
	})
	s.Method.Runs[0].Command = []string{
		"tare", "run", "--context", "acme-prod", "--kubeconfig=/etc/acme.conf", "-n", "acme-other",
		"--subject", "x=kubernetes,context=acme-gone,server-node=acme-n4",
	}
	s.Method.Runs[0].Private = map[string]param.Identity{
		"/etc/acme.conf": param.FilePath, "acme-other": param.NamespaceName, "acme-gone": param.ClusterName,
		"acme-n4": param.NodeName,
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
	for _, secret := range strings.Fields("acme 123456789012 10-1-2-3 192.0.2 198.51 2001:db8 fe80 ac:11") {
		if i := strings.Index(text, secret); i >= 0 {
			t.Errorf("%s is left in %s", secret, text[max(i-40, 0):min(i+40, len(text))])
		}
	}
	for _, kept := range []string{
		"5.15.153.1-wsl", "containerd://1.7.2", "12:30:45", "type=gp3", "mitigations=off", "tools:1",
		`"mtu":"9000"`, ", unknown", "wireguard", "--context",
	} {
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
	for _, got := range []string{
		s.Results[3].Subject, s.Subjects[3].Options["context"].String(), s.Method.Runs[0].Command[3],
		strings.Fields(s.Title)[0], s.Picks[0].Tied[0],
	} {
		if got != name {
			t.Errorf("got %s, want %s", got, name)
		}
	}
}

func TestANameThatIsAWordLeavesProseAlone(t *testing.T) {
	s := summarytest.Lab()
	s.Subjects[1].Name = "a"
	configure(&s.Subjects[1],
		option{"context", "a", param.ClusterName}, option{"namespace", "default", param.NamespaceName})
	configure(&s.Subjects[2], option{"context", "pod", param.ClusterName})
	s.Environment = []summary.Fact{
		{Name: "context", Private: true, Identifies: param.ClusterName, Values: []string{"a"}},
		{Name: "runtime class", Values: []string{"default"}},
	}
	s.Warnings[0].Message = `a pod on a/pod in "default" is slow by default`
	redact.Summary(s)
	got := []string{
		s.Subjects[1].Name, s.Environment[0].Values[0], s.Environment[1].Values[0], string(s.Results[1].Path),
		s.Warnings[0].Message,
	}
	want := []string{
		"cluster-1", "cluster-1", "default", "pod", `a pod on cluster-1/pod in "namespace-1" is slow by default`,
	}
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
