package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
)

const unknown = "unknown"

// An aspect is a group of facts that change together, as one decision of
// whoever built the set-up. Facts with none are only shown.
type aspect string

const (
	aspectNetwork    aspect = "the network"
	aspectLink       aspect = "the link"
	aspectMTU        aspect = "the MTU"
	aspectCongestion aspect = "congestion control"
	aspectKernel     aspect = "the kernel"
	aspectHardware   aspect = "the hardware"
	aspectPlacement  aspect = "placement"
	aspectVersions   aspect = "versions"
	aspectRuntime    aspect = "the runtime"
	aspectStorage    aspect = "storage"
)

// A fact is one row of the environment table.
type fact struct {
	name    string
	aspect  aspect
	private bool
	// read returns "" where the fact does not apply.
	read func(record.Environment) string
}

func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func bytes(n unit.Size) string {
	if n == 0 {
		return ""
	}
	return unit.Format(unit.Byte, float64(n))
}

// ofNodes joins the distinct values of the nodes.
func ofNodes(read func(record.Node) string) func(record.Environment) string {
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

func ofClusterNodes(read func(record.Node) string) func(record.Environment) string {
	return func(e record.Environment) string {
		if e.Cluster == nil {
			return ""
		}
		return ofNodes(read)(e)
	}
}

func ofMachines(read func(record.Machine) string) func(record.Environment) string {
	return ofNodes(func(n record.Node) string { return read(n.Machine) })
}

// ofPart reads from a part of the environment that may be absent. blank is
// what an empty field means.
func ofPart[T any](part func(record.Environment) *T) func(blank string, read func(T) string) func(record.Environment) string {
	return func(blank string, read func(T) string) func(record.Environment) string {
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
	{"context", "", true, ofCluster("", func(c record.Cluster) string { return c.Context })},
	{"namespace", "", true, ofCluster("", func(c record.Cluster) string { return c.Namespace })},
	{"nodes", "", true, ofNodes(func(n record.Node) string { return n.Name })},
	{"addresses", "", true, ofNodes(func(n record.Node) string { return n.Address })},
	{"Kubernetes", aspectVersions, false, ofCluster(unknown, func(c record.Cluster) string { return c.Version })},
	{"kubelet", aspectVersions, false, ofClusterNodes(func(n record.Node) string { return n.Kubelet })},
	{"container runtime", aspectVersions, false, ofClusterNodes(func(n record.Node) string { return n.Runtime })},
	{"runtime class", aspectRuntime, false, ofCluster("default", func(c record.Cluster) string { return c.RuntimeClass })},
	{"image", "", false, ofCluster("", func(c record.Cluster) string { return c.Image })},
	{"sidecars", aspectRuntime, false, ofCluster("none", func(c record.Cluster) string { return strings.Join(c.Sidecars, ", ") })},
	{"CPU limit", aspectRuntime, false, ofCluster(unknown, func(c record.Cluster) string { return c.CPULimit })},
	{"CNI", aspectNetwork, false, ofCluster(unknown, func(c record.Cluster) string { return c.CNI })},
	{"CNI version", aspectNetwork, false, ofCluster(unknown, func(c record.Cluster) string { return c.CNIVersion })},
	{"proxy mode", aspectNetwork, false, ofCluster(unknown, func(c record.Cluster) string { return c.ProxyMode })},
	{"DNS", "", false, ofCluster("", func(c record.Cluster) string { return c.DNS })},
	{"network encryption", aspectNetwork, false, ofNetwork(unknown, func(n record.Network) string { return n.Encryption })},
	{"IP family", aspectNetwork, false, ofNetwork(unknown, func(n record.Network) string { return n.Family })},
	{"interface", "", false, ofNetwork(unknown, func(n record.Network) string { return n.Interface })},
	// An overlay lowers the pod's MTU as part of what it is, so only the link's counts.
	{"link MTU", aspectMTU, false, ofNetwork(unknown, func(n record.Network) string { return number(n.NodeMTU) })},
	{"MTU", "", false, ofNetwork(unknown, func(n record.Network) string { return number(n.MTU) })},
	{"path MTU", "", false, ofNetwork(unknown, func(n record.Network) string { return number(n.PathMTU) })},
	{"offloads", "", false, ofNetwork(unknown, func(n record.Network) string { return strings.Join(n.Offloads, " ") })},
	{"congestion control", aspectCongestion, false, ofNetwork(unknown, func(n record.Network) string { return n.Congestion })},
	{"storage class", aspectStorage, false, ofStorage("", func(s record.Storage) string { return s.Class })},
	{"provisioner", aspectStorage, false, ofStorage("", func(s record.Storage) string { return s.Provisioner })},
	{"storage parameters", aspectStorage, false, ofStorage("", func(s record.Storage) string { return strings.Join(s.Parameters, " ") })},
	{"file system", aspectStorage, false, ofStorage(unknown, func(s record.Storage) string { return s.Filesystem })},
	{"disk encryption", aspectStorage, false, ofStorage(unknown, func(s record.Storage) string { return s.Encryption })},
	{"device", "", false, ofStorage(unknown, func(s record.Storage) string { return s.Device })},
	{"volume size", "", false, ofStorage("", func(s record.Storage) string { return bytes(s.Size) })},
	{"claim to mounted", "", false, ofStorage("", func(s record.Storage) string {
		if s.ClaimToMounted == 0 {
			return ""
		}
		return unit.Format(unit.Second, float64(s.ClaimToMounted))
	})},
	{"zone", aspectPlacement, false, ofClusterNodes(func(n record.Node) string { return n.Zone })},
	{"node type", aspectHardware, false, ofClusterNodes(func(n record.Node) string { return n.InstanceType })},
	{"CPU", aspectHardware, false, ofMachines(func(m record.Machine) string { return m.CPU })},
	{"architecture", aspectHardware, false, ofMachines(func(m record.Machine) string { return m.Arch })},
	{"cores", aspectHardware, false, ofMachines(func(m record.Machine) string { return number(m.Cores) })},
	{"allowed CPUs", "", false, ofMachines(func(m record.Machine) string { return m.AllowedCPUs })},
	{"memory", "", false, ofMachines(func(m record.Machine) string { return bytes(m.Memory) })},
	{"confidential VM", aspectHardware, false, ofMachines(func(m record.Machine) string { return m.Confidential })},
	{"bounce buffers", aspectHardware, false, ofMachines(func(m record.Machine) string { return m.BounceBuffers })},
	{"kernel", aspectKernel, false, ofMachines(func(m record.Machine) string { return m.Kernel })},
	{"huge pages", aspectKernel, false, ofMachines(func(m record.Machine) string { return m.HugePages })},
	{"microcode", aspectKernel, false, ofMachines(func(m record.Machine) string { return m.Microcode })},
	// It holds ids of disks and machines, which differ without mattering.
	{"kernel command line", "", false, ofMachines(func(m record.Machine) string { return m.CommandLine })},
	{"store bypass", aspectKernel, false, ofMachines(func(m record.Machine) string { return m.StoreBypass })},
}

// allFacts adds a row for each mitigation that any subject's kernel lists.
func (d *data) allFacts() []fact {
	var names []string
	for _, s := range d.subjects {
		for _, e := range s.environments {
			for _, n := range e.Nodes {
				for _, m := range n.Machine.Mitigations {
					names = append(names, m.Name)
				}
			}
		}
	}
	slices.Sort(names)
	facts := slices.Clone(fixedFacts)
	for _, name := range slices.Compact(names) {
		facts = append(facts, fact{"mitigation " + name, aspectKernel, false, ofMachines(func(m record.Machine) string {
			if i := slices.IndexFunc(m.Mitigations, func(x record.Mitigation) bool { return x.Name == name }); i >= 0 {
				return m.Mitigations[i].State
			}
			return ""
		})})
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

func (d *data) facts() []summary.Fact {
	var rows []summary.Fact
	for _, f := range d.allFacts() {
		row := summary.Fact{Name: f.name, Private: f.private}
		for _, s := range d.subjects {
			row.Values = append(row.Values, f.of(s))
			if other := d.peer(s); other != nil && f.of(s) != "" && f.of(other) != "" && f.of(s) != f.of(other) {
				row.Differs = true
			}
		}
		if slices.ContainsFunc(row.Values, func(v string) bool { return v != "" }) {
			rows = append(rows, row)
		}
	}
	return rows
}

// peer returns the subject whose environment s is set against, or nil.
func (d *data) peer(s *subject) *subject {
	other := d.subject("", d.Baseline)
	if d.comparing() {
		other = d.subject(d.Baseline, s.Name)
	}
	if other == s {
		return nil
	}
	return other
}
