package machine

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tare/internal/unit"
)

// The values of record.Machine's Confidential.
const (
	NotConfidential = "none"
	SEV             = "SEV"
	SEVES           = "SEV-ES"
	SEVSNP          = "SEV-SNP"
	TDX             = "TDX"
)

// confidential says whether this kernel is the guest of a confidential VM. It
// says nothing where such a guest would look like any other: the kernel names
// plain SEV only in its log, and a paravisor hides SEV-SNP and TDX alike.
func confidential(root, cpuinfo string) string {
	flags := strings.Fields(field(cpuinfo, "flags"))
	has := func(flag string) bool { return slices.Contains(flags, flag) }
	switch {
	case has("tdx_guest") || exists(root, "sys/class/misc/tdx_guest"):
		return TDX
	case exists(root, "sys/devices/platform/sev-guest") || exists(root, "sys/class/misc/sev-guest") ||
		exists(root, "sys/devices/system/cpu/sev/vmpl"):
		return SEVSNP
	case len(flags) == 0 || !exists(root, "sys/devices/platform"): // not x86, or a sandbox's imitation
		return ""
	// A host's flags say what it could offer its guests, and a confidential guest can have no guests.
	case !has("hypervisor") || has("svm") || has("vmx"):
		return NotConfidential
	case has("sev_snp"):
		return SEVSNP
	case has("sev_es"):
		return SEVES
	case has("sev"):
		return SEV
	case field(cpuinfo, "vendor_id") == "GenuineIntel" && !exists(root, "sys/bus/vmbus/devices"):
		return NotConfidential
	}
	return ""
}

// bounceBuffers says whether all DMA is copied through shared memory, which is
// much of what I/O costs in a confidential VM, and how large that pool is.
func bounceBuffers(root, confidential string) string {
	const slab = 2 * unit.KiB
	var settings []string
	for word := range strings.FieldsSeq(commandLine(text(root, "proc/cmdline"))) {
		if value, ok := strings.CutPrefix(word, "swiotlb="); ok {
			settings = strings.Split(value, ",")
		}
	}
	switch {
	case slices.Contains(settings, "noforce"):
		return "off"
	case slices.Contains(settings, "force"):
	case confidential == "":
		return ""
	case confidential == NotConfidential:
		return "not forced"
	}
	sizes := append([]string{text(root, "sys/kernel/debug/swiotlb/io_tlb_nslabs")}, settings[:min(len(settings), 1)]...)
	for _, slabs := range sizes {
		if n, err := strconv.ParseInt(slabs, 0, 32); err == nil && n > 0 {
			return "forced, " + (unit.Size(n) * slab).String()
		}
	}
	return "forced"
}

func exists(root, path string) bool {
	_, err := os.Lstat(filepath.Join(root, path))
	return err == nil
}
