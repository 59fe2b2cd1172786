package machine

import (
	"testing"
)

func TestConfidentialStateAndBounceBuffers(t *testing.T) {
	const amd, intel = "vendor_id\t: AuthenticAMD\nflags\t\t: fpu ", "vendor_id\t: GenuineIntel\nflags\t\t: fpu "
	for _, c := range []struct {
		name, cpuinfo, cmdline string
		file, content          string
		sandbox                bool
		want, wantBounce       string
	}{
		{name: "TDX by its flag", cpuinfo: intel + "hypervisor tdx_guest", want: "TDX", wantBounce: "forced"},
		{
			name: "TDX by its device", cpuinfo: intel + "hypervisor", file: "sys/class/misc/tdx_guest/dev", want: "TDX",
			wantBounce: "forced",
		},
		{
			name: "SEV-SNP by its device", cpuinfo: amd + "hypervisor", file: "sys/devices/platform/sev-guest/modalias",
			want: "SEV-SNP", wantBounce: "forced",
		},
		{
			name: "SEV-SNP by its level", cpuinfo: amd + "hypervisor", file: "sys/devices/system/cpu/sev/vmpl",
			cmdline: "ro swiotlb=262144,4", want: "SEV-SNP", wantBounce: "forced, 512MiB",
		},
		{name: "SEV-ES", cpuinfo: amd + "hypervisor sev sev_es", want: "SEV-ES", wantBounce: "forced"},
		{
			name: "SEV with the pool in debugfs", cpuinfo: amd + "hypervisor sev", cmdline: "swiotlb=1024",
			file: "sys/kernel/debug/swiotlb/io_tlb_nslabs", content: "32768\n",
			want: "SEV", wantBounce: "forced, 64MiB",
		},
		{
			name: "a host that could run SEV guests", cpuinfo: amd + "svm sme sev sev_es sev_snp", want: "none",
			wantBounce: "not forced",
		},
		{
			name: "a VM that hosts SEV guests", cpuinfo: amd + "hypervisor svm sev_snp",
			want: "none", wantBounce: "not forced",
		},
		{name: "a TDX host", cpuinfo: intel + "vmx tdx_host_platform", want: "none", wantBounce: "not forced"},
		{name: "a plain Intel guest", cpuinfo: intel + "hypervisor", want: "none", wantBounce: "not forced"},
		{
			name: "a plain guest that forces bouncing", cpuinfo: intel + "hypervisor", cmdline: "swiotlb=force",
			want: "none", wantBounce: "forced",
		},
		{name: "bouncing turned off", cpuinfo: intel, cmdline: "swiotlb=noforce", want: "none", wantBounce: "off"},
		{name: "an AMD guest may hide SEV", cpuinfo: amd + "hypervisor"},
		{name: "a paravisor may hide TDX", cpuinfo: intel + "hypervisor", file: "sys/bus/vmbus/devices/x"},
		{name: "a sandbox shows no devices", cpuinfo: intel, sandbox: true},
		{name: "arm64", cpuinfo: "Features\t: fp asimd"},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{"proc/cpuinfo": c.cpuinfo, "proc/cmdline": c.cmdline}
			if !c.sandbox {
				files["sys/devices/platform/uevent"] = ""
			}
			if c.file != "" {
				files[c.file] = c.content
			}
			if m := Describe(rootWith(t, files)); m.Confidential != c.want || m.BounceBuffers != c.wantBounce {
				t.Errorf("got %q and %q, want %q and %q", m.Confidential, m.BounceBuffers, c.want, c.wantBounce)
			}
		})
	}
}
