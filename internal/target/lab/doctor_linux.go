package lab

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"

	"tare/internal/agent/scratch"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/target/lab/cgroup"
	"tare/internal/vocab"
)

// doctorSubjects are the subjects that doctor builds, as users write them.
// Between them they use every feature of the kernel that the lab needs.
var doctorSubjects = []string{
	"routed", "bridge", "vxlan", "macvlan", "ipvlan", "ebpf",
	"routed,balancer=ebpf", "routed,balancer=ipvs", "routed,shortcut=sockmap",
	"host,encrypt=wireguard", "host,encrypt=wireguard-go", "host,encrypt=ipsec",
	"bridge,filter=1", "host,link=1Gbit", "host,delay=1ms", "host,offload=off",
	"host,disk=ext4", "host,disk=fscrypt", "host,disk=dm-crypt",
}

// doctor builds a small lab for each feature, and sends a packet through it.
func doctor(ctx context.Context, req target.Request) []target.Finding {
	namespaces := tryBuild(ctx, "namespaces", newSpec(hostKind, nil))
	namespaces.Essential = true
	if namespaces.Status != vocab.Yes {
		return []target.Finding{namespaces}
	}
	findings := make([]target.Finding, len(doctorSubjects))
	var all sync.WaitGroup
	for i, text := range doctorSubjects {
		s := specOf(text)
		s.Run, s.Index = req.Run, i
		all.Go(func() { findings[i] = tryBuild(ctx, text, s) })
	}
	all.Wait()
	return append([]target.Finding{namespaces, tryRootless(ctx), tryProfile(ctx)}, findings...)
}

// specOf reads "kind,key=value" with values that are known to be good.
func specOf(text string) spec {
	words, options := strings.Split(text, ","), param.Values{}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		options[key] = param.Text(value)
	}
	return newSpec(kind(words[0]), options)
}

func tryBuild(ctx context.Context, name string, s spec) target.Finding {
	subject, err := open(ctx, name, s)
	if err == nil {
		err = subject.Close(ctx)
	}
	return findingOf(name, err)
}

func tryProfile(ctx context.Context) target.Finding {
	s := &subject{spec: newSpec(hostKind, nil)}
	e, err := s.Profiler(ctx, "")
	if err == nil {
		err = e.TryProfile(ctx)
	}
	return findingOf(target.ProfileFinding, errors.Join(err, s.Close(ctx)))
}

// tryRootless builds a lab in a user namespace.
func tryRootless(ctx context.Context) target.Finding {
	client, err := launchAs(ctx, true)
	if err == nil {
		_, err = opBuild.Call(ctx, client.Conn, newSpec(hostKind, nil))
		err = errors.Join(err, client.Close())
	}
	f := findingOf("user namespaces", err)
	if err == nil && os.Geteuid() == 0 {
		f.Detail = "tried as root; a plain user may meet further limits"
	}
	return f
}

// findingOf splits an error at its last semicolon, after which the lab says what to do.
func findingOf(name string, err error) target.Finding {
	if err == nil {
		return target.Finding{Name: name, Status: vocab.Yes}
	}
	f := target.Finding{Name: name, Status: vocab.Unknown, Detail: err.Error()}
	if errors.Is(err, errors.ErrUnsupported) {
		f.Status = vocab.No
		if i := strings.LastIndex(f.Detail, "; "); i >= 0 {
			f.Detail, f.Remedy = f.Detail[:i], f.Detail[i+2:]
		}
	}
	return f
}

// clean removes what stays when an init process is killed together with tare.
func clean(context.Context, target.Request) ([]string, error) {
	lines, err := cgroup.Sweep()
	for _, path := range scratch.Sweep() {
		lines = append(lines, "removed "+path)
	}
	return lines, err
}
