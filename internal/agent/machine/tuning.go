package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/unit"
)

// sysctls are the settings of the network that move a result. A pod may not see those of the whole machine.
var sysctls = strings.Fields(`
	net.core.rmem_default net.core.rmem_max net.core.wmem_default net.core.wmem_max
	net.core.netdev_max_backlog net.core.netdev_budget net.core.somaxconn net.core.busy_poll net.core.busy_read
	net.core.default_qdisc
	net.ipv4.tcp_rmem net.ipv4.tcp_wmem net.ipv4.tcp_moderate_rcvbuf net.ipv4.tcp_window_scaling
	net.ipv4.tcp_sack net.ipv4.tcp_timestamps net.ipv4.tcp_ecn net.ipv4.tcp_slow_start_after_idle
	net.ipv4.tcp_mtu_probing net.ipv4.tcp_autocorking net.ipv4.tcp_notsent_lowat net.ipv4.tcp_limit_output_bytes
	net.ipv4.tcp_tw_reuse net.ipv4.ip_local_port_range net.netfilter.nf_conntrack_max`)

// describeTuning adds the settings that an operator or a distribution chooses.
func describeTuning(root string, m *record.Machine) {
	for _, name := range sysctls {
		if value := strings.Fields(text(root, "proc/sys/"+strings.ReplaceAll(name, ".", "/"))); len(value) > 0 {
			m.Sysctls = append(m.Sysctls, record.Sysctl{Name: name, Value: strings.Join(value, " ")})
		}
	}
	m.PageSize, m.NUMANodes = unit.Size(os.Getpagesize()), len(NUMANodes(root))
	m.SMT = map[string]string{"0": "off", "1": "on"}[text(root, "sys/devices/system/cpu/smt/active")]
	if text(root, "sys/devices/system/cpu/online") != "" {
		governors := texts(root, "sys/devices/system/cpu/cpufreq/policy*/scaling_governor")
		m.Governor = cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(governors))), " "), "none")
	}
	// A tick never lands within an interrupt, so only a kernel that times them has any such time.
	if total := cpuTimes(text(root, "proc/stat")); total != nil && total[0].idle > 0 {
		m.IRQAccounting = map[bool]string{false: "off", true: "on"}[total[0].irq > 0]
	}
	if text(root, "sys/class/dmi/id/sys_vendor") == "Amazon EC2" {
		m.InstanceType = text(root, "sys/class/dmi/id/product_name")
	}
}

// texts returns the contents of the files that match a pattern.
func texts(root, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(root, pattern)) // The patterns are valid.
	for i, path := range paths {
		paths[i] = text("/", path)
	}
	return paths
}
