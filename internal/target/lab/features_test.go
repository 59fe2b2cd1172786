package lab

import (
	"errors"
	"strings"
	"testing"
	"time"

	"tare/internal/agent/machine"
	"tare/internal/param"
	"tare/internal/target"
)

// describe parses a subject as the command line does.
func describe(t *testing.T, text string) (target.Description, error) {
	t.Helper()
	words := strings.Split(text, ",")
	for _, k := range Kinds() {
		if k.Name != words[0] {
			continue
		}
		options := param.Values{}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			decl, ok := param.Find(k.Options, key)
			if !ok {
				t.Fatalf("%s takes no %s", k.Name, key)
			}
			var err error
			if options[key], err = decl.Parse(value); err != nil {
				return target.Description{}, err
			}
		}
		return k.Describe(options)
	}
	t.Fatalf("no kind %s", words[0])
	return target.Description{}, nil
}

func TestInvalidSubjectsAreRefusedWithTheReason(t *testing.T) {
	for text, reason := range map[string]string{
		"host,filter=10":                  "no pods",
		"host,services=10":                "no pods",
		"host,balancer=ipvs":              "no pods",
		"host,shortcut=sockmap":           "no pods",
		"host,pod-mtu=1400":               "no pods",
		"macvlan,filter=10":               "never see",
		"ebpf,filter=10":                  "never see",
		"macvlan,encrypt=wireguard":       "past the node's IP stack",
		"ipvlan,pod-mtu=9000":             "wire's MTU of 1500",
		"ebpf,encrypt=ipsec":              "IPsec policies",
		"ebpf,balancer=nftables":          "never meet netfilter",
		"routed,subnet=cross":             "one subnet",
		"cni,encrypt=wireguard":           "plugins decide",
		"cni,config=/no/such/file":        "no such file",
		"vxlan,encrypt=wireguard,mtu=700": "leave 570 bytes",
		"host,link=1kbit":                 "want 1Mbit",
		"host,cpu=1+2+3":                  "want one, two",
		"host,burst=32MB":                 "needs link=",
		"host,link=1Mbit,burst=1GB":       "holds at most",
		"host,loss=80%":                   "at most 50%",
		"host,delay=2s":                   "want 0s to 1s",
		"host,cpu=-1":                     "want one, two",
	} {
		_, err := describe(t, text)
		if err == nil || !strings.Contains(err.Error(), reason) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%s: got %v, want a refusal that says %q", text, err, reason)
		}
	}
}

func TestDescriptions(t *testing.T) {
	for text, holds := range map[string]func(target.Description) bool{
		"host":  func(p target.Description) bool { return p.Bare && len(p.Paths) == 1 },
		"vxlan": func(p target.Description) bool { return !p.Bare && len(p.Paths) == 5 && p.Note == "" },
		"host,link=400Mbit": func(p target.Description) bool {
			return p.Rated.Link == 400e6 && p.Duration == 100*time.Millisecond
		},
		"host,link=20Mbit": func(p target.Description) bool {
			return p.Duration == time.Second && p.Warmup == 200*time.Millisecond
		},
		"routed,encrypt=wireguard-go": func(p target.Description) bool {
			return strings.Contains(p.Note, "user-space")
		},
		"routed,encrypt=wireguard": func(p target.Description) bool {
			return strings.Contains(p.Note, "offload=off")
		},
		"routed,encrypt=wireguard,offload=off": func(p target.Description) bool { return p.Note == "" },
		"host,delay=20ms,link=1Gbit,burst=1MB": func(p target.Description) bool {
			return p.RoundTrip == 20*time.Millisecond && p.HasBurst
		},
		"vxlan,pod-mtu=1500": func(p target.Description) bool {
			return strings.Contains(p.Note, "over 1450 bytes")
		},
	} {
		if p, err := describe(t, text); err != nil || !holds(p) {
			t.Errorf("%s: %+v, %v", text, p, err)
		}
	}
}

// The warnings compare labs by their options' aspects, and redaction hides the private values.
func TestEveryOptionDeclaresItsMeaning(t *testing.T) {
	want := param.Meanings{
		"config": {About: param.Network, Private: param.FilePath},
		"bin":    {About: param.Network, Private: param.FilePath},
		"dir":    {About: param.Storage, Private: param.FilePath},
	}
	for aspect, names := range map[param.Aspect]string{
		param.Network:    "plugin-timeout subnet filter balancer services shortcut encrypt",
		param.MTU:        "mtu pod-mtu",
		param.Link:       "link burst delay loss offload",
		param.Congestion: "congestion",
		param.Placement:  "cpu",
		param.Kernel:     "ssbd",
		param.Storage:    "disk",
	} {
		for name := range strings.FieldsSeq(names) {
			want[name] = param.Meaning{About: aspect}
		}
	}
	for _, k := range Kinds() {
		for _, decl := range k.Options {
			got := param.Meaning{Private: decl.Private, About: decl.About}
			if got.About == "" || got != want[decl.Name] {
				t.Errorf("%s's option %s= means %+v, want %+v; declare its aspect with About, and list it here",
					k.Name, decl.Name, got, want[decl.Name])
			}
		}
	}
}

func TestChoiceOfCPUs(t *testing.T) {
	for text, want := range map[string][2]int{
		"one": {7, 7}, "Two": {7, 4}, "none": {anyCPU, anyCPU}, "2": {2, 2}, "02+7": {2, 7},
	} {
		p, err := parsePinning(text)
		if err != nil {
			t.Fatal(err)
		}
		allowed := []machine.CPU{{Number: 2, Core: 2}, {Number: 4, Core: 4}, {Number: 7, Core: 7}}
		if got, err := p.choose(allowed); got != want || err != nil {
			t.Errorf("cpu=%s: got %v, %v, want %v", text, got, err, want)
		}
	}
	// Two fast cores have two threads each, and the last CPUs are efficiency cores.
	hybrid := []machine.CPU{
		{Number: 0}, {Number: 1}, {Number: 2, Core: 2}, {Number: 3, Core: 2},
		{Number: 4, Core: 4, Slow: true}, {Number: 5, Core: 5, Slow: true},
	}
	if got, err := pinTwo.choose(hybrid); got != [2]int{3, 1} || err != nil {
		t.Errorf("cpu=two on a hybrid processor: got %v, %v", got, err)
	}
	for _, p := range []pinning{pinTwo, "3", "2+3"} {
		if _, err := p.choose([]machine.CPU{{Number: 2}}); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("cpu=%s with only CPU 2: got %v", p, err)
		}
	}
}
