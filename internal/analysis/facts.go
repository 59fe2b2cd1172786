package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

const unknown = summary.UnknownFact

// A fact is one row of the environment table.
type fact struct {
	name string
	// aspect is empty for a fact that is only shown, and not compared.
	aspect     param.Aspect
	identifies param.Identity
	form       summary.Form
	read       reader
	// isIncidental marks a fact that differs by chance between subjects that are set up alike.
	isIncidental bool
}

// A reader returns "" where its fact does not apply.
type reader func(record.Environment) string

func shown(name string, read reader) fact { return fact{name: name, read: read} }

func about(aspect param.Aspect, name string, read reader) fact {
	return fact{name: name, aspect: aspect, read: read}
}

func naming(identity param.Identity, name string, read reader) fact {
	return fact{name: name, identifies: identity, read: read}
}

func (f fact) in(form summary.Form) fact {
	f.form = form
	return f
}

func (f fact) incidental() fact {
	f.isIncidental = true
	return f
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func quantity[T unit.Size | unit.Seconds | unit.BitRate](u unit.Unit, n T) string {
	if n == 0 {
		return ""
	}
	return unit.Format(u, float64(n))
}

// ofNodes joins the distinct values of the nodes.
func ofNodes(read func(record.Node) string) reader {
	return func(e record.Environment) string {
		var values []string
		for _, n := range e.Nodes {
			if v := cmp.Or(read(n), unknown); !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
		return strings.Join(values, ", ")
	}
}

func ofClusterNodes(read func(record.Node) string) reader {
	return func(e record.Environment) string {
		if e.Cluster == nil {
			return ""
		}
		return ofNodes(read)(e)
	}
}

func ofMachines(read func(record.Machine) string) reader {
	return ofNodes(func(n record.Node) string { return read(n.Machine) })
}

// ifKnown leaves out a fact that no node has, as in a file from before it was recorded.
func ifKnown(read reader) reader {
	return func(e record.Environment) string {
		if value := read(e); value != unknown {
			return value
		}
		return ""
	}
}

// ofPart reads from a part of the environment that may be absent. blank is
// what an empty field means.
func ofPart[T any](part func(record.Environment) *T) func(blank string, read func(T) string) reader {
	return func(blank string, read func(T) string) reader {
		return func(e record.Environment) string {
			if part(e) == nil {
				return ""
			}
			return cmp.Or(read(*part(e)), blank)
		}
	}
}

var (
	ofNetwork = ofPart(func(e record.Environment) *record.Network { return e.Network })
	ofCluster = ofPart(func(e record.Environment) *record.Cluster { return e.Cluster })
	ofStorage = ofPart(func(e record.Environment) *record.Storage { return e.Storage })
)

var fixedFacts = []fact{
	naming(param.ClusterName, "context", ofCluster("", func(c record.Cluster) string { return c.Context })),
	naming(param.NamespaceName, "namespace", ofCluster("", func(c record.Cluster) string { return c.Namespace })),
	naming(param.NodeName, "nodes", ofNodes(func(n record.Node) string { return n.Name })),
	naming(param.Address, "addresses", ofNodes(func(n record.Node) string { return n.Address })),
	about(param.Versions, "Kubernetes", ofCluster(unknown, func(c record.Cluster) string { return c.Version })),
	about(param.Versions, "kubelet", ofClusterNodes(func(n record.Node) string { return n.Kubelet })),
	about(param.Versions, "container runtime", ofClusterNodes(func(n record.Node) string { return n.Runtime })),
	about(param.Runtime, "runtime class",
		ofCluster("default", func(c record.Cluster) string { return c.RuntimeClass })),
	naming(param.ImageName, "image", ofCluster("", func(c record.Cluster) string { return c.Image })),
	about(param.Runtime, "sidecars",
		ofCluster("none", func(c record.Cluster) string { return strings.Join(c.Sidecars, ", ") })),
	about(param.Runtime, "CPU limit", ofCluster(unknown, func(c record.Cluster) string { return c.CPULimit })),
	about(param.Network, "CNI", ofCluster(unknown, func(c record.Cluster) string { return c.CNI })),
	about(param.Network, "CNI version", ofCluster(unknown, func(c record.Cluster) string { return c.CNIVersion })),
	about(param.Network, "CNI backend", ofCluster(unknown, func(c record.Cluster) string { return c.Backend })),
	about(param.Network, "Multus", ofCluster("", func(c record.Cluster) string { return c.Multus })),
	about(param.Network, "proxy mode", ofCluster(unknown, func(c record.Cluster) string { return c.ProxyMode })),
	shown("Services", ofCluster("", func(c record.Cluster) string { return number(c.Services) })).incidental(),
	shown("DNS", ofCluster("", func(c record.Cluster) string { return c.DNS })),
	about(param.Network, "network encryption",
		ofNetwork(unknown, func(n record.Network) string { return n.Encryption })),
	about(param.Network, "host encryption", ofNetwork("", func(n record.Network) string { return n.HostEncryption })),
	about(param.Network, "IP family", ofNetwork(unknown, func(n record.Network) string { return n.Family })),
	shown("interface", ofNetwork(unknown, func(n record.Network) string { return n.Interface })),
	// An overlay lowers the pod's MTU as part of what it is, so only the link's counts.
	about(param.MTU, "link MTU", ofNetwork(unknown, func(n record.Network) string { return number(n.NodeMTU) })),
	shown("MTU", ofNetwork(unknown, func(n record.Network) string { return number(n.MTU) })),
	shown("path MTU", ofNetwork(unknown, func(n record.Network) string { return number(n.PathMTU) })),
	shown("offloads", ofNetwork(unknown, func(n record.Network) string { return strings.Join(n.Offloads, " ") })),
	shown("qdiscs", ofNetwork("", func(n record.Network) string { return strings.Join(n.Qdiscs, " ") })),
	about(param.Link, "card's driver", ofNetwork("", func(n record.Network) string { return n.Card.Driver })),
	about(param.Link, "card's speed",
		ofNetwork("", func(n record.Network) string { return quantity(unit.BitsPerSecond, n.Card.Speed) })),
	about(param.Link, "card's queues", ofNetwork("", func(n record.Network) string { return number(n.Card.Queues) })),
	about(param.Link, "card's qdiscs",
		ofNetwork("", func(n record.Network) string { return strings.Join(n.Card.Qdiscs, " ") })),
	about(param.Congestion, "congestion control",
		ofNetwork(unknown, func(n record.Network) string { return n.Congestion })),
	about(param.Storage, "storage class", ofStorage("", func(s record.Storage) string { return s.Class })),
	about(param.Storage, "provisioner", ofStorage("", func(s record.Storage) string { return s.Provisioner })),
	about(param.Storage, "storage parameters",
		ofStorage("", func(s record.Storage) string { return strings.Join(s.Parameters, " ") })).in(summary.KeyValues),
	about(param.Storage, "file system", ofStorage(unknown, func(s record.Storage) string { return s.Filesystem })),
	about(param.Storage, "disk encryption", ofStorage(unknown, func(s record.Storage) string { return s.Encryption })),
	about(param.Storage, "mount options", ofStorage("", func(s record.Storage) string {
		return strings.Join(s.MountOptions, " ")
	})).in(summary.KeyValues),
	about(param.Storage, "I/O scheduler", ofStorage("", func(s record.Storage) string { return s.Scheduler })),
	shown("device", ofStorage(unknown, func(s record.Storage) string { return s.Device })).
		in(summary.MountSource).incidental(),
	shown("volume size", ofStorage("", func(s record.Storage) string { return quantity(unit.Byte, s.Size) })),
	shown("claim to mounted",
		ofStorage("", func(s record.Storage) string { return quantity(unit.Second, s.ClaimToMounted) })).incidental(),
	about(param.Placement, "zone", ofClusterNodes(func(n record.Node) string { return n.Zone })),
	about(param.Hardware, "node type", func(e record.Environment) string {
		if e.Cluster == nil {
			return ifKnown(ofNodes(record.Node.Type))(e)
		}
		return ofNodes(record.Node.Type)(e)
	}),
	about(param.Hardware, "CPU", ofMachines(func(m record.Machine) string { return m.CPU })),
	about(param.Hardware, "architecture", ofMachines(func(m record.Machine) string { return m.Arch })),
	about(param.Hardware, "cores", ofMachines(func(m record.Machine) string { return number(m.Cores) })),
	about(param.Hardware, "NUMA nodes",
		ifKnown(ofMachines(func(m record.Machine) string { return number(m.NUMANodes) }))),
	about(param.Hardware, "SMT", ifKnown(ofMachines(func(m record.Machine) string { return m.SMT }))),
	shown("allowed CPUs", ofMachines(func(m record.Machine) string { return m.AllowedCPUs })),
	shown("memory", ofMachines(func(m record.Machine) string { return quantity(unit.Byte, m.Memory) })),
	about(param.Hardware, "confidential VM", ofMachines(func(m record.Machine) string { return m.Confidential })),
	about(param.Hardware, "bounce buffers", ofMachines(func(m record.Machine) string { return m.BounceBuffers })),
	about(param.Kernel, "kernel",
		ofMachines(func(m record.Machine) string { return m.Kernel })).in(summary.VersionNumber),
	about(param.Kernel, "huge pages", ofMachines(func(m record.Machine) string { return m.HugePages })),
	about(param.Kernel, "page size",
		ifKnown(ofMachines(func(m record.Machine) string { return quantity(unit.Byte, m.PageSize) }))),
	about(param.Kernel, "CPU governor", ifKnown(ofMachines(func(m record.Machine) string { return m.Governor }))),
	about(param.Kernel, "IRQ time accounting",
		ifKnown(ofMachines(func(m record.Machine) string { return m.IRQAccounting }))),
	about(param.Kernel, "microcode", ofMachines(func(m record.Machine) string { return m.Microcode })),
	// It holds ids of disks and machines, which differ without mattering.
	shown("kernel command line",
		ofMachines(func(m record.Machine) string { return m.CommandLine })).in(summary.KeyValues),
	about(param.Kernel, "store bypass", ofMachines(func(m record.Machine) string { return m.StoreBypass })),
}

// allFacts adds a row for each sysctl that a switch has changed.
func (d *data) allFacts() []fact {
	facts := d.environmentFacts()
	return append(facts, d.sysctlFacts(facts)...)
}

// environmentFacts has a row for each sysctl and each mitigation that any subject's kernel lists.
func (d *data) environmentFacts() []fact {
	var names, sysctls []string
	for _, s := range d.subjects {
		for _, e := range s.environments {
			for _, n := range e.Nodes {
				for _, m := range n.Machine.Mitigations {
					names = append(names, m.Name)
				}
				for _, sysctl := range n.Machine.Sysctls {
					sysctls = append(sysctls, sysctl.Name)
				}
			}
		}
	}
	slices.Sort(names)
	facts := slices.Clone(fixedFacts)
	for _, name := range lists.Distinct(sysctls) {
		facts = append(facts, about(param.Kernel, name, ifKnown(ofMachines(func(m record.Machine) string {
			sysctl, _ := lists.Find(m.Sysctls, func(x record.Sysctl) bool { return x.Name == name })
			return sysctl.Value
		}))))
	}
	for _, name := range slices.Compact(names) {
		facts = append(facts, about(param.Kernel, "mitigation "+name, ofMachines(func(m record.Machine) string {
			mitigation, _ := lists.Find(m.Mitigations, func(x record.Mitigation) bool { return x.Name == name })
			return mitigation.State
		})))
	}
	return facts
}

// of joins the distinct values that the subject's runs found.
func (f fact) of(s *subject) string {
	var values []string
	for _, e := range s.environments {
		if v := f.read(e); v != "" && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	return strings.Join(values, ", ")
}

// knownOf reports whether the fact applies to the subject, and could be read.
func (f fact) knownOf(s *subject) bool { return f.of(s) != "" && f.of(s) != unknown }

// network names the datapath of a cluster, or each that its runs found.
func (s *subject) network() string {
	return shown("", ofCluster("", func(c record.Cluster) string { return c.Line() })).of(s)
}

func (d *data) facts() []summary.Fact {
	var rows []summary.Fact
	for _, f := range d.allFacts() {
		row := summary.Fact{Name: f.name, Identifies: f.identifies, Form: f.form}
		// Only the repository of an image is private.
		row.Private = f.identifies != "" && f.identifies != param.ImageName
		for _, s := range d.subjects {
			row.Values = append(row.Values, f.of(s))
			other := d.referenceSubject(s)
			if other != nil && f.knownOf(s) && f.knownOf(other) && f.of(s) != f.of(other) {
				row.Differs = true
			}
		}
		if slices.ContainsFunc(row.Values, func(v string) bool { return v != "" }) {
			rows = append(rows, row)
		}
	}
	return rows
}

// referenceSubject returns the subject whose environment s is set against, or nil.
func (d *data) referenceSubject(s *subject) *subject {
	other := d.subject("", d.Baseline)
	if d.comparing() {
		other = d.subject(d.Baseline, s.Name)
	}
	if other == s {
		return nil
	}
	return other
}
