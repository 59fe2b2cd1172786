package machine

import (
	"errors"
	"os"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"tare/internal/record"
	"tare/internal/unit"
)

func rootWith(t *testing.T, files map[string]string) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestDescribeReadsFactsAndWithholdsSecrets(t *testing.T) {
	m := Describe(rootWith(t, map[string]string{
		"proc/cpuinfo": "processor\t: 0\nmodel name\t: Fast CPU\nmicrocode\t: 0xa\n\nprocessor\t: 1\n",
		"proc/cmdline": "spec_store_bypass_disable=on rootpassword=hunter2 config=https://u:p@host/x -- init-arg\n",
		"sys/devices/system/cpu/vulnerabilities/meltdown": "Mitigation: PTI\n",
		"sys/kernel/mm/transparent_hugepage/enabled":      "always [madvise] never\n",
	}))
	if m.CPU != "Fast CPU" || m.Cores != 2 || m.Microcode != "0xa" || m.Kernel != "" || m.HugePages != "madvise" ||
		m.Mitigations[0].State != "Mitigation: PTI" {
		t.Errorf("%+v", m)
	}
	if want := "spec_store_bypass_disable=on rootpassword=(withheld) config=(withheld)"; m.CommandLine != want {
		t.Errorf("command line %q", m.CommandLine)
	}
}

func TestReadTakesTotalsAndThrottling(t *testing.T) {
	for cgroup, stat := range map[string][2]string{
		"0::/\n":                            {"sys/fs/cgroup/cpu.stat", "nr_throttled 3\nthrottled_usec 2500\n"},
		"4:cpu,cpuacct:/kubepods/x\n0::/\n": {"sys/fs/cgroup/cpu/cpu.stat", "throttled_time 2500000\n"},
		"0::/pod/container\n":               {"sys/fs/cgroup/pod/cpu.stat", "throttled_usec 2500\n"},
		"0::/\n\n":                          {"sys/fs/cgroup/cpu.stat.local", "throttled_usec 2500\n"},
	} {
		s, err := Read(rootWith(t, map[string]string{
			"proc/stat": "cpu  1 2 3 400 50 6 7 8 0 0\ncpu0 1\ncpu1 1\nintr 9\n",
			"proc/meminfo": "MemTotal: 1000 kB\nMemFree: 500 kB\nBuffers: 10 kB\n" +
				"Cached: 200 kB\nSReclaimable: 40 kB\n",
			"proc/self/cgroup": cgroup, stat[0]: stat[1],
		}))
		if err != nil || s.Cores != 2 || s.Idle != 4500*time.Millisecond || s.Steal != 80*time.Millisecond ||
			s.Memory != 250*unit.KiB || slices.Max(s.Throttled) != 2500*time.Microsecond {
			t.Errorf("%+v, %v", s, err)
		}
	}
	_, err := Read(rootWith(t, map[string]string{"proc/stat": "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0\n"}))
	if !errors.Is(err, ErrNoAccount) {
		t.Errorf("a kernel that counts nothing gave %v", err)
	}
}

func TestDescribeReadsTheTuning(t *testing.T) {
	m := Describe(rootWith(t, map[string]string{
		"proc/sys/net/ipv4/tcp_wmem": "4096\t16384\t1048576\n", "proc/stat": "cpu  1 2 3 400 50 6 7 8 0 0\n",
		"sys/devices/system/cpu/online": "0-3\n", "sys/devices/system/cpu/smt/active": "1\n",
		"sys/devices/system/cpu/cpufreq/policy0/scaling_governor": "powersave\n",
		"sys/devices/system/cpu/cpufreq/policy1/scaling_governor": "powersave\n",
		"sys/devices/system/node/node0/cpulist":                   "0,2\n",
		"sys/devices/system/node/node1/cpulist":                   "1,3\n",
		"sys/class/dmi/id/sys_vendor":                             "Amazon EC2\n",
		"sys/class/dmi/id/product_name":                           "t3.large\n",
	}))
	if !slices.Equal(m.Sysctls, []record.Sysctl{{Name: "net.ipv4.tcp_wmem", Value: "4096 16384 1048576"}}) ||
		m.Governor != "powersave" || m.SMT != "on" || m.NUMANodes != 2 || m.IRQAccounting != "on" ||
		m.InstanceType != "t3.large" {
		t.Errorf("%+v", m)
	}
	if m := Describe(t.TempDir()); m.Governor+m.SMT+m.IRQAccounting != "" || m.NUMANodes != 0 || m.Sysctls != nil {
		t.Errorf("with nothing to read: %+v", m)
	}
}

func TestCPUsKnowTheirCoreAndTheirKind(t *testing.T) {
	const cpu = "sys/devices/system/cpu/cpu"
	got := CPUs(rootWith(t, map[string]string{
		cpu + "1/topology/thread_siblings_list": "0-1\n", "sys/devices/cpu_atom/cpus": "2,4-5\n",
		cpu + "1/cpu_capacity": "1024", cpu + "3/cpu_capacity": "446", cpu + "5/cpu_capacity": "1024",
	}), []int{1, 3, 5})
	if want := []CPU{{1, 0, false}, {3, 3, true}, {5, 5, true}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFullestCoreIsTheLeastIdle(t *testing.T) {
	start := Sample{PerCore: []CoreTimes{{100, 50}, {5, 2}}}
	end := Sample{PerCore: []CoreTimes{{110, 50}, {53, 32}}}
	if got, want := end.FullestCoreSince(start), (CoreTimes{48, 30}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
