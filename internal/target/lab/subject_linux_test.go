package lab

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/vocab"
)

func shell(t *testing.T, e *target.Endpoint, script string) string {
	t.Helper()
	exit, err := agent.Run.Call(t.Context(), e.Conn, agent.Program{
		Args: []string{"sh", "-c", script}, Timeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(exit.Stdout)
}

func environmentOf(t *testing.T, s *subject) record.Environment {
	t.Helper()
	env, err := s.Environment(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return env
}

func TestEnvironmentShowsTheMTUThatFits(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]record.Network{
		"host,mtu=9000":              {MTU: 9000, NodeMTU: 9000, Encryption: "none"},
		"vxlan":                      {MTU: 1450, NodeMTU: 1500, Encryption: "none"},
		"macvlan,pod-mtu=1280":       {MTU: 1280, NodeMTU: 1500, Encryption: "none"},
		"vxlan,encrypt=wireguard-go": {MTU: 1370, NodeMTU: 1500, Encryption: "wireguard-go"},
	} {
		t.Run(text, func(t *testing.T) {
			got := environmentOf(t, openLab(t, text)).Network
			if got.MTU != want.MTU || got.NodeMTU != want.NodeMTU || got.Encryption != want.Encryption ||
				got.Congestion != "cubic" {
				t.Errorf("got %+v, want %+v with cubic", got, want)
			}
		})
	}
}

// A trial is saved with its endpoints' nodes, which must be those of the environment.
func TestEndpointsNameTheirNodes(t *testing.T) {
	t.Parallel()
	s := openLab(t, "routed")
	nodes := environmentOf(t, s).Nodes
	if nodes[0].Name != "node-a" || nodes[1].Name != "node-b" {
		t.Errorf("the environment has the nodes %q and %q", nodes[0].Name, nodes[1].Name)
	}
	for path, server := range map[vocab.Path]string{
		vocab.Host: "node-b", vocab.Pod: "node-b", vocab.Service: "node-b", vocab.SameNode: "node-a",
	} {
		if pair := pairOf(t, s, path); pair.Client().Node != "node-a" || pair.Server().Node != server {
			t.Errorf("the %s path runs from %q to %q", path, pair.Client().Node, pair.Server().Node)
		}
	}
	if alone, err := s.Endpoint(t.Context(), target.Placement{}); err != nil || alone.Node != "node-a" {
		t.Errorf("the endpoint without a peer is %+v, %v", alone, err)
	}
}

func TestEndpointsArePinned(t *testing.T) {
	t.Parallel()
	testenv.TwoCPUs(t)
	allowed := func(text string) (client, server string) {
		nodes := environmentOf(t, openLab(t, text)).Nodes
		return nodes[0].Machine.AllowedCPUs, nodes[1].Machine.AllowedCPUs
	}
	single := func(cpus string) bool { _, err := strconv.Atoi(cpus); return err == nil }
	if client, server := allowed("routed"); !single(client) || client != server {
		t.Errorf("by default the endpoints run on %s and %s", client, server)
	}
	if client, server := allowed("routed,cpu=two"); !single(client) || !single(server) || client == server {
		t.Errorf("with cpu=two the endpoints run on %s and %s", client, server)
	}
	if client, _ := allowed("routed,cpu=none"); single(client) {
		t.Errorf("with cpu=none the client runs only on %s", client)
	}
}

func TestLabIsIsolated(t *testing.T) {
	t.Parallel()
	s := openLab(t, "routed")
	own, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		t.Fatal(err)
	}
	// The init process, which is process 1, has no device but loopback either.
	pair := pairOf(t, s, vocab.Host)
	got := shell(t, pair.Client(), "readlink /proc/self/ns/net /proc/1/ns/net")
	if strings.Count(got, "net:") != 2 || strings.Contains(got, own) {
		t.Errorf("the lab runs in %q, and the test in %s", got, own)
	}
	routes := shell(t, pair.Client(), "cut -f2 /proc/net/route")
	if slices.Contains(strings.Fields(routes), "00000000") {
		t.Errorf("a node has a default route: %s", routes)
	}
	if _, err := machine.InterfaceOf(pair.Client().Addr); err == nil {
		t.Errorf("the machine has the lab's address %s", pair.Client().Addr)
	}
}

func TestNeighboursAreFixedBeforeTheFirstTrial(t *testing.T) {
	t.Parallel()
	s := openLab(t, "vxlan")
	for _, path := range []vocab.Path{vocab.Host, vocab.Pod} {
		// The flag 0x4 is ATF_PERM.
		flags := strings.Fields(shell(t, pairOf(t, s, path).Client(),
			`while read -r _ _ flags _; do echo $flags; done </proc/net/arp | tail -n +2`))
		if len(flags) == 0 || slices.ContainsFunc(flags, func(f string) bool { return f != "0x6" }) {
			t.Errorf("the %s client's neighbours have the flags %v", path, flags)
		}
	}
}

func TestDeadAgentsAndInitProcessesAreReplaced(t *testing.T) {
	t.Parallel()
	s := openLab(t, "routed")
	first := pairOf(t, s, vocab.Pod)
	if pairOf(t, s, vocab.Pod) != first {
		t.Error("a live pair was replaced")
	}
	if err := first.Server().Close(); err != nil {
		t.Fatal(err)
	}
	second := pairOf(t, s, vocab.Pod)
	if second.Client() != first.Client() || second.Server() == first.Server() {
		t.Error("want a new server and the same client")
	}
	if err := s.initProc.Conn.Close(); err != nil {
		t.Fatal(err)
	}
	third := pairOf(t, s, vocab.Pod)
	if report, _ := loadAndProve(t, third, third, "tcp-rr"); len(failed(report)) > 0 {
		t.Errorf("after a new init process: %+v", report)
	}
	if err := s.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := agent.Describe.Call(t.Context(), third.Client().Conn, rpc.None{}); !errors.Is(err, rpc.ErrLost) {
		t.Errorf("an agent outlived its subject: %v", err)
	}
}

func TestBlackHoleSwallowsLargePacketsSilently(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"vxlan,pod-mtu=1500", "routed,mtu=1450,pod-mtu=1500"} {
		pair := pairOf(t, openLab(t, text), vocab.Pod)
		loadAndProve(t, pair, pair, "udp-stream,size=1422")
		if outcome, err := try(t, pair, "udp-stream,size=1423", brief); err == nil && outcome.Traffic.Sent > 0 {
			t.Errorf("%s delivered %d bytes in datagrams that do not fit", text, outcome.Traffic.Sent)
		}
		network, err := agent.DescribeRoute.Call(t.Context(), pair.Client().Conn,
			machine.Route{From: pair.Client().Addr, To: pair.Dial})
		if err != nil || network.PathMTU != 1500 {
			t.Errorf("%s: the pod learnt of a path MTU of %d (%v)", text, network.PathMTU, err)
		}
	}
}

func TestTunnelCPUIsChargedToItsPaths(t *testing.T) {
	t.Parallel()
	s := openLab(t, "routed,encrypt=wireguard-go")
	for path, tunnelled := range map[vocab.Path]bool{vocab.Pod: true, vocab.Host: false, vocab.SameNode: false} {
		pair := pairOf(t, s, path)
		if report, _ := loadAndProve(t, pair, pair, "tcp-stream"); (report.TunnelCPU > 0) != tunnelled {
			t.Errorf("the tunnels used %v on the %s path", report.TunnelCPU, path)
		}
	}
}

func TestShortcutSkipsThePodsInterfaces(t *testing.T) {
	t.Parallel()
	s := openLab(t, "routed,shortcut=sockmap")
	pair := pairOf(t, s, vocab.SameNode)
	if pair.InFlight == 0 || pairOf(t, s, vocab.Pod).InFlight != 0 {
		t.Error("want the bytes in flight bounded on the same-node path alone")
	}
	_, traffic := loadAndProve(t, pair, pair, "tcp-stream")
	arrived, err := strconv.ParseInt(shell(t, pair.Server(),
		`while read -r name bytes _; do [ $name = eth0: ] && echo $bytes; done </proc/net/dev`), 10, 64)
	if err != nil || arrived > traffic.Sent/2 {
		t.Errorf("%d of %d bytes came by the pod's interface (%v)", arrived, traffic.Sent, err)
	}
}

// This test is not parallel, because it cleans up after every lab on the machine.
func TestCgroupIsSparedWhileItLivesAndThenGone(t *testing.T) {
	s := openLab(t, "routed,balancer=ebpf")
	pairOf(t, s, vocab.Service)
	lines, err := clean(t.Context(), target.Request{})
	if err != nil || !slices.Contains(lines, "spared cgroup "+s.layout.Cgroup+": its run is alive") {
		t.Errorf("clean: %q, %v", lines, err)
	}
	if err := s.initProc.Conn.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(s.layout.Cgroup); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the init process left its cgroup: %v", err)
	}
}

func TestUnknownCongestionControlIsUnsupported(t *testing.T) {
	t.Parallel()
	openLab(t, "host,congestion=reno")
	_, err := open(t.Context(), "", specOf("host,congestion=nonesuch"))
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "reno") {
		t.Errorf("got %v, want the choices", err)
	}
}

func TestInitProcessRefusesToRunOutsideItsNamespaces(t *testing.T) {
	t.Parallel()
	testenv.Linux(t)
	out, err := self(Command).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "started by tare itself") {
		t.Errorf("got %v: %s", err, out)
	}
}

func TestRemedyNamesTheLimitInForce(t *testing.T) {
	t.Parallel()
	sysctls := t.TempDir()
	if remedy := namespaceRemedy(sysctls); !strings.Contains(remedy, "--privileged") {
		t.Errorf("with no known limit: %s", remedy)
	}
	err := errors.Join(os.Mkdir(filepath.Join(sysctls, "kernel"), 0o700),
		os.WriteFile(filepath.Join(sysctls, "kernel", "apparmor_restrict_unprivileged_userns"), []byte("1\n"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	remedy := namespaceRemedy(sysctls)
	if !strings.Contains(remedy, "sysctl kernel.apparmor_restrict_unprivileged_userns=0") {
		t.Errorf("on Ubuntu: %s", remedy)
	}
}
