package kube

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// These tests use the capabilities on a real cluster. Those of test/e2e go through the built program.

// options parses key=value pairs as a suite would.
func options(t testing.TB, pairs ...string) param.Values {
	t.Helper()
	values := param.Values{}
	for _, pair := range pairs {
		key, text, _ := strings.Cut(pair, "=")
		decl, ok := param.Find(Kinds()[0].Options, key)
		if !ok {
			t.Fatalf("no option %q", key)
		}
		value, err := decl.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		values[key] = value
	}
	return values
}

func liveRequest(t *testing.T, c testcluster.Cluster, needs target.Needs, pairs ...string) target.Request {
	t.Helper()
	return target.Request{
		Name: "test", Run: strings.ToLower(rand.Text()[:8]), Needs: needs, Lifetime: 10 * time.Minute,
		Options: options(t, append(pairs, "context="+c.Context)...), Kubeconfig: c.Kubeconfig, Agent: testenv.Agent(t),
		Log: func(line string) { t.Log(line) },
	}
}

// openLive opens a subject, and checks at the end of the test that closing it leaves nothing.
func openLive(t *testing.T, c testcluster.Cluster, req target.Request) *subject {
	t.Helper()
	start := time.Now()
	opened, err := open(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("opened in %v", time.Since(start))
	t.Cleanup(func() {
		for range 2 {
			if err := opened.Close(context.Background()); err != nil {
				t.Error(err)
			}
		}
		wantNothingLeft(t, c, req.Run)
	})
	return opened.(*subject)
}

func wantNothingLeft(t *testing.T, c testcluster.Cluster, run string) {
	t.Helper()
	if left := c.Kubectl(t, "get", "-A", "-o", "name", "-l", runLabel+"="+run, "ns,pods,svc,pvc,leases,priorityclasses,deploy,rs,netpol,nodes"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

func TestEveryCapability(t *testing.T) {
	t.Parallel()
	c := testcluster.First(t)
	paths := []record.Path{record.Host, record.Pod, record.Service, record.SameNode}
	s := openLive(t, c, liveRequest(t, c, target.Needs{
		Paths: paths, Volume: 64 << 20, Capture: true,
		Capabilities: []target.Capability{target.HasNetwork, target.HasCompute, target.HasStorage, target.HasNodes},
	}))
	for _, path := range paths {
		pair, err := s.Pair(t.Context(), path, 0)
		if err != nil {
			t.Fatal(err)
		}
		t.Log(path, pair.Client.Addr, pair.Server.Addr, pair.Dial)
	}
	env, err := s.Environment(t.Context())
	t.Logf("%+v %+v %+v %+v %v", env.Nodes, env.Cluster, env.Network, env.Storage, err)
}
