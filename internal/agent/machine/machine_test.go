package machine

import (
	"errors"
	"os"
	"testing"
	"testing/fstest"
	"time"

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
	} {
		s, err := Read(rootWith(t, map[string]string{
			"proc/stat": "cpu  1 2 3 400 50 6 7 8 0 0\ncpu0 1\ncpu1 1\nintr 9\n",
			"proc/meminfo": "MemTotal: 1000 kB\nMemFree: 500 kB\nBuffers: 10 kB\n" +
				"Cached: 200 kB\nSReclaimable: 40 kB\n",
			"proc/self/cgroup": cgroup, stat[0]: stat[1],
		}))
		if err != nil || s.Cores != 2 || s.Idle != 4500*time.Millisecond || s.Steal != 80*time.Millisecond ||
			s.Memory != 250*unit.KiB || s.Throttled != 2500*time.Microsecond {
			t.Errorf("%+v, %v", s, err)
		}
	}
	_, err := Read(rootWith(t, map[string]string{"proc/stat": "cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0\n"}))
	if !errors.Is(err, ErrNoAccount) {
		t.Errorf("a kernel that counts nothing gave %v", err)
	}
}
