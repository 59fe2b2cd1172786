package record

import (
	"cmp"
	"time"

	"tare/internal/unit"
)

// An Environment describes a subject as it was found. What could not be read
// is left empty.
type Environment struct {
	Subject string   `json:"subject"`
	Nodes   []Node   `json:"nodes,omitempty"`
	Network *Network `json:"network,omitempty"`
	Cluster *Cluster `json:"cluster,omitempty"`
	Storage *Storage `json:"storage,omitempty"`
	// Sysctls are those, of all that could be read, that differ between the states of a run that switches.
	Sysctls []PlacedSysctl `json:"sysctls,omitempty"`
}

// A Node is one machine that the subject ran on.
type Node struct {
	Role         string  `json:"role"` // client or server
	Name         string  `json:"name,omitempty"`
	Address      string  `json:"address,omitempty"`
	Zone         string  `json:"zone,omitempty"`
	InstanceType string  `json:"instance-type,omitempty"`
	Kubelet      string  `json:"kubelet,omitempty"`
	Runtime      string  `json:"runtime,omitempty"`
	Machine      Machine `json:"machine,omitzero"`
}

// Type returns the instance type, by the cluster's word or else by the machine's own.
func (n Node) Type() string { return cmp.Or(n.InstanceType, n.Machine.InstanceType) }

// A Machine is what an agent reads from /proc and /sys.
type Machine struct {
	Kernel      string       `json:"kernel,omitempty"`
	CommandLine string       `json:"command-line,omitempty"`
	Arch        string       `json:"arch,omitempty"`
	CPU         string       `json:"cpu,omitempty"`
	Microcode   string       `json:"microcode,omitempty"`
	Cores       int          `json:"cores,omitempty"`
	AllowedCPUs string       `json:"allowed-cpus,omitempty"` // those the agent may run on
	Memory      unit.Size    `json:"memory,omitempty"`
	Mitigations []Mitigation `json:"mitigations,omitempty"`
	// StoreBypass is the agent's own Speculation_Store_Bypass state.
	StoreBypass string `json:"store-bypass,omitempty"`
	// HugePages is the mode of transparent huge pages: always, madvise or never.
	HugePages string `json:"huge-pages,omitempty"`
	// Confidential is none, SEV, SEV-ES, SEV-SNP or TDX.
	Confidential  string `json:"confidential,omitempty"`
	BounceBuffers string `json:"bounce-buffers,omitempty"`
	// InstanceType is known where the firmware gives it, as on EC2.
	InstanceType string `json:"instance-type,omitempty"`
	// Governor sets the CPUs' frequency. It is "none" where the kernel does not.
	Governor  string `json:"governor,omitempty"`
	NUMANodes int    `json:"numa-nodes,omitempty"`
	// SMT and IRQAccounting are on or off. With the latter, interrupts are billed to no process.
	SMT           string    `json:"smt,omitempty"`
	IRQAccounting string    `json:"irq-accounting,omitempty"`
	PageSize      unit.Size `json:"page-size,omitempty"`
	// Sysctls are those of the agent's network namespace that bear on speed.
	Sysctls []Sysctl `json:"sysctls,omitempty"`
}

// A Sysctl is one of the kernel's settings.
type Sysctl struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A PlacedSysctl is a setting on the nodes or in the pods. Its value lists the different ones of the two ends.
type PlacedSysctl struct {
	Sysctl
	InPods bool `json:"in-pods,omitempty"`
}

// A Mitigation is the kernel's word on one CPU vulnerability.
type Mitigation struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

// Network describes the measured path from the client's side.
type Network struct {
	Interface  string   `json:"interface,omitempty"`
	Family     string   `json:"family,omitempty"`   // ipv4 or ipv6
	MTU        int      `json:"mtu,omitempty"`      // of the client's interface
	NodeMTU    int      `json:"node-mtu,omitempty"` // of the link between the nodes
	PathMTU    int      `json:"path-mtu,omitempty"`
	Offloads   []string `json:"offloads,omitempty"` // such as "tso=on"
	Congestion string   `json:"congestion,omitempty"`
	// Encryption is what the set-up is configured with, or "none".
	Encryption string `json:"encryption,omitempty"`
	// HostEncryption is what the set-up is configured to encrypt the host path with, where that is known.
	HostEncryption string `json:"host-encryption,omitempty"`
	// Secondary is set where the interface is not that of the pods' first network.
	Secondary bool `json:"secondary,omitempty"`
	// Qdiscs are those of the client's interface.
	Qdiscs []string `json:"qdiscs,omitempty"`
	// Card is that of the client's node.
	Card Card `json:"card,omitzero"`
}

// NoEncryption is the Encryption of a network that is known to have it off.
const NoEncryption = "none"

// A Card is a node's network interface.
type Card struct {
	Driver string       `json:"driver,omitempty"`
	Speed  unit.BitRate `json:"speed,omitempty"`
	// Queues counts those that receive.
	Queues int      `json:"queues,omitempty"`
	Qdiscs []string `json:"qdiscs,omitempty"`
}

// RelayDriver stands for the driver where the lab's wire goes through a relay.
const RelayDriver = "veth, through a relay in user space"

// Cluster describes a Kubernetes cluster.
type Cluster struct {
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Version   string `json:"version,omitempty"`
	Datapath
	RuntimeClass string   `json:"runtime-class,omitempty"`
	Image        string   `json:"image,omitempty"`
	Sidecars     []string `json:"sidecars,omitempty"`
	DNS          string   `json:"dns,omitempty"`       // the domain and ndots of the pods' resolv.conf
	CPULimit     string   `json:"cpu-limit,omitempty"` // as admitted, or "none"
	// Services counts all of the cluster's in the subject's state, but for those that the run measures through.
	Services int `json:"services,omitempty"`
}

// A Datapath is what carries the traffic of the pods' measured interface.
// Plugins that work together are joined by " + ".
type Datapath struct {
	CNI        string `json:"cni,omitempty"`
	CNIVersion string `json:"cni-version,omitempty"`
	// Backend is how the CNI is set to reach other nodes, such as vxlan, host-gw or macvlan.
	Backend string `json:"cni-backend,omitempty"`
	// Multus is its version, or "installed". It is empty where none was found.
	Multus string `json:"multus,omitempty"`
	// ProxyMode is "none" for an interface that no Service leads to.
	ProxyMode string `json:"proxy-mode,omitempty"`
}

// Line says it in words, such as "CNI Flannel v0.28.9 (vxlan); proxy mode iptables".
func (d Datapath) Line() string {
	line := "CNI " + cmp.Or(d.CNI, "unknown")
	if d.CNIVersion != "" {
		line += " " + d.CNIVersion
	}
	line += " (" + cmp.Or(d.Backend, "backend unknown") + ")"
	if d.Multus != "" {
		line += "; Multus " + d.Multus
	}
	return line + "; proxy mode " + cmp.Or(d.ProxyMode, "unknown")
}

// CNISlice is the shortest slice whose trial can tell what a CNI's pods used. It holds
// the kubelet's last two readings, which may be 20 seconds apart and 20 seconds old.
const CNISlice = 40 * time.Second

// Storage describes a subject's volume.
type Storage struct {
	Class       string    `json:"class,omitempty"`
	Provisioner string    `json:"provisioner,omitempty"`
	Parameters  []string  `json:"parameters,omitempty"` // of the class, as key=value
	Filesystem  string    `json:"filesystem,omitempty"`
	Device      string    `json:"device,omitempty"`
	Size        unit.Size `json:"size,omitempty"`
	Encryption  string    `json:"encryption,omitempty"`
	// MountOptions leave out those that name a path, a server or a user.
	MountOptions []string `json:"mount-options,omitempty"`
	// Scheduler is the I/O scheduler of the devices at the bottom.
	Scheduler string `json:"scheduler,omitempty"`
	// ClaimToMounted is how long the volume took from its claim to its pod's start.
	ClaimToMounted unit.Seconds `json:"claim-to-mounted,omitempty"`
}
