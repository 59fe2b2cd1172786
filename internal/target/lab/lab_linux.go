package lab

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"golang.org/x/sys/unix"

	"tare/internal/target"
	"tare/internal/target/lab/bpf"
	"tare/internal/target/lab/cgroup"
	"tare/internal/target/lab/cni"
	"tare/internal/target/lab/netns"
	"tare/internal/target/lab/relay"
	"tare/internal/vocab"
)

// layers build a lab from the bottom up. Each reads its own options, and does
// nothing where they do not call for it.
var layers = []func(context.Context, *lab) error{
	isolateMounts,
	chooseCPUs,
	addVolume,
	addNodes,
	addWire,
	shapeWire,
	disableOffload,
	describeCard,
	addWireGuard,
	addIPsec,
	addPods,
	addFilter,
	addBlackHole,
	addService,
	addShortcut,
	setCongestion,
	primePaths,
}

// datapaths join the pods to their nodes and to each other.
var datapaths = map[kind]func(context.Context, *lab) error{
	routedKind:  joinRouted,
	bridgeKind:  joinBridged,
	vxlanKind:   joinOverlay,
	macvlanKind: joinUnderlay,
	ipvlanKind:  joinUnderlay,
	ebpfKind:    joinRedirected,
	cniKind:     joinWithPlugins,
}

// A lab is a lab as its init process sees it.
type lab struct {
	spec
	layout layout

	cpus [2]int // the client's and the server's
	// spareCPU is for the relay.
	spareCPU int
	stacks   map[stackName]*stack
	nodes    [2]*node // the client's and the server's
	// routerPorts face the nodes, where a router lies between them.
	routerPorts []netns.Device
	// wirePorts are the ends of the stretch that delays and drops, where there is one.
	wirePorts  []netns.Device
	wireDriver string
	relay      *relay.Relay // nil where the kernel does that itself
	// The pods are nil on a bare lab.
	client, server, neighbour *pod
	// clients starts with client, and has more where several load the server together.
	clients []*pod
	// onWire is set where pods sit on the wire, past their node's IP stack.
	onWire bool

	bpf       *bpf.Loader // nil until a layer needs it
	tunnels   []int       // the processes of user-space tunnels
	plugins   cni.Runtime
	sandboxes int // how many pods the plugins have been given

	expected map[vocab.Path][]expectation
	before   snapshot

	// atExit undoes, last first, what would outlive the init process's namespaces.
	// All other processes have ended by then.
	atExit []func() error
}

// A stack is one network namespace of the lab.
type stack struct {
	*netns.Namespace
	cpu  int // of the processes in it
	addr netip.Addr
	// dev holds addr. A node's is its end of the wire.
	dev    netns.Device
	nft    *nftables.Conn // opened on first use
	cgroup *cgroup.Group  // of the processes in it; nil for the init process's
}

type node struct {
	*stack
	number byte // 1 or 2
	peer   *node
	pods   []*pod
	// carrier is the device by which pods' traffic leaves for the peer, and
	// carrierAddr this node's address for it: the wire's, or a tunnel's.
	carrier     netns.Device
	carrierAddr netip.Addr
	nextHop     netip.Addr // on the carrier
	// runPlugins runs a job where the node's CNI plugins are to run.
	runPlugins func(job func() error) error
}

type pod struct {
	*stack
	node *node
	// port is the node's end of the pod's veth pair.
	port netns.Device
}

// The addresses all lie in 198.18.0.0/15, which RFC 2544 sets aside for benchmarks.
var (
	everywhere   = netip.MustParsePrefix("0.0.0.0/0")
	serviceRange = netip.MustParsePrefix("198.19.128.0/17")
	serviceAddr  = netip.MustParseAddr("198.19.255.1")
	// onLink is the gateway of a route that has none.
	onLink netip.Addr
)

// wireAddr returns an address on the node's side of the wire.
func (n *node) wireAddr(host byte) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, n.number, host})
}

// innerAddr returns an address of the range that is routed to the node.
func (n *node) innerAddr(host byte) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 19, n.number, host})
}

func (n *node) podRange() netip.Prefix { return netip.PrefixFrom(n.innerAddr(0), 24) }
func (n *node) podGateway() netip.Addr { return n.innerAddr(1) }

// host is the last byte of the pod's address.
func (p *pod) host() byte { return 10 + byte(slices.Index(p.node.pods, p)) }

func (l *lab) pods() []*pod { return slices.Concat(l.nodes[0].pods, l.nodes[1].pods) }

func (l *lab) build(ctx context.Context, spec spec) (layout, error) {
	l.spec, l.stacks, l.expected = spec, map[stackName]*stack{}, map[vocab.Path][]expectation{}
	l.layout = layout{Paths: map[vocab.Path]pair{}, Encryption: "none"}
	for _, layer := range layers {
		if err := layer(ctx, l); err != nil {
			return layout{}, err
		}
	}
	return l.layout, nil
}

// stackSysctls pin what a new namespace would inherit from the machine, and
// keep one trial from leaving anything to the next.
var stackSysctls = netns.Sysctls{
	"ipv4/conf/all/rp_filter": "0", "ipv4/conf/default/rp_filter": "0",
	"ipv4/conf/all/arp_ignore": "0", "ipv4/conf/default/arp_ignore": "0",
	"ipv4/conf/all/arp_filter": "0", "ipv4/conf/default/arp_filter": "0",
	"ipv4/conf/all/proxy_arp": "0", "ipv4/conf/default/proxy_arp": "0",
	"ipv4/conf/all/send_redirects": "0", "ipv4/conf/default/send_redirects": "0",
	"ipv4/tcp_no_metrics_save": "1",
	// Sockets in TIME_WAIT would use up the ports within seconds of a
	// connection-rate test, and slow the search for one long before that.
	"ipv4/tcp_max_tw_buckets": "0",
}

func newStack(name string, cpu int, forwarding string) (*stack, error) {
	ns, err := netns.New(name)
	if err != nil {
		return nil, explainDenial("create namespaces", err)
	}
	if err := errors.Join(ns.Set(stackSysctls), ns.Set(netns.Sysctls{"ipv4/ip_forward": forwarding})); err != nil {
		return nil, explainDenial("set its namespaces' own sysctls", err)
	}
	if err := setIfPresent(ns, netns.Sysctls{"ipv6/conf/default/disable_ipv6": "1"}); err != nil {
		return nil, err
	}
	loopback, err := ns.Device("lo")
	if err != nil {
		return nil, err
	}
	return &stack{Namespace: ns, cpu: cpu}, loopback.Up()
}

// setIfPresent sets a sysctl of a part that the kernel may lack.
func setIfPresent(ns *netns.Namespace, sysctl netns.Sysctls) error {
	if err := ns.Set(sysctl); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func addNodes(_ context.Context, l *lab) error {
	for i, name := range []stackName{clientNode, serverNode} {
		st, err := newStack(string(name), l.cpus[i], "1")
		if err != nil {
			return err
		}
		n := &node{stack: st, number: byte(i + 1)}
		n.addr = n.wireAddr(1)
		l.stacks[name], l.nodes[i], l.layout.Nodes[i] = st, n, endpoint{name, name, n.addr}
	}
	l.nodes[0].peer, l.nodes[1].peer = l.nodes[1], l.nodes[0]
	l.layout.Paths[vocab.Host] = direct(l.layout.Nodes[0], l.layout.Nodes[1])
	return nil
}

func direct(from, to endpoint) pair { return pair{Client: from, Server: to, Dial: to.Addr} }

func (p *pod) endpoint() endpoint { return endpoint{stackName(p.Name), stackName(p.node.Name), p.addr} }

func addPods(ctx context.Context, l *lab) error {
	if l.is(hostKind) {
		return nil
	}
	for _, p := range []struct {
		pod  **pod
		name stackName
		node *node
		cpu  int
	}{
		{&l.client, clientPod, l.nodes[0], l.cpus[0]},
		{&l.server, serverPod, l.nodes[1], l.cpus[1]},
		{&l.neighbour, neighbourPod, l.nodes[0], l.cpus[1]},
	} {
		st, err := newStack(string(p.name), p.cpu, "0")
		if err != nil {
			return err
		}
		*p.pod = &pod{stack: st, node: p.node}
		l.stacks[p.name], p.node.pods = st, append(p.node.pods, *p.pod)
	}
	if err := l.addMoreClients(); err != nil {
		return err
	}
	if err := datapaths[l.Kind](ctx, l); err != nil {
		return err
	}
	l.layout.Paths[vocab.Pod], l.layout.Paths[vocab.SameNode] = l.fromClients(l.server), l.fromClients(l.neighbour)
	return nil
}

func isAny(err error, errnos ...unix.Errno) bool {
	return slices.ContainsFunc(errnos, func(errno unix.Errno) bool { return errors.Is(err, errno) })
}

// missingFeature marks the errors by which a kernel says that it has no such feature.
func missingFeature(feature, module string, err error) error {
	if isAny(err, unix.EOPNOTSUPP, unix.ENOENT, unix.EPROTONOSUPPORT, unix.EAFNOSUPPORT, unix.ENOSYS) {
		return target.Unsupported("this kernel has no %s (%w); try `sudo modprobe %s`, or a distribution's own kernel",
			feature, err, module)
	}
	return err
}
