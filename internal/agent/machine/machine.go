// Package machine reads what /proc and /sys say of a machine. It asks no
// network service, and leaves empty what it cannot read. Its functions take
// the root folder, so that tests can give them a made-up one.
package machine

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"tare/internal/record"
	"tare/internal/unit"
)

// Describe returns the facts that bear on a measurement.
func Describe(root string) record.Machine {
	cpuinfo, status := text(root, "proc/cpuinfo"), text(root, "proc/self/status")
	m := record.Machine{
		Kernel:      text(root, "proc/sys/kernel/osrelease"),
		CommandLine: commandLine(text(root, "proc/cmdline")),
		Arch:        runtime.GOARCH,
		CPU:         field(cpuinfo, "model name"),
		Microcode:   field(cpuinfo, "microcode"),
		Cores:       strings.Count("\n"+cpuinfo, "\nprocessor"),
		AllowedCPUs: field(status, "Cpus_allowed_list"),
		Memory:      kibibytes(text(root, "proc/meminfo"), "MemTotal"),
		Mitigations: mitigations(root),
		StoreBypass: field(status, "Speculation_Store_Bypass"),
		HugePages:   chosen(text(root, "sys/kernel/mm/transparent_hugepage/enabled")),
	}
	m.Confidential = confidential(root, cpuinfo)
	m.BounceBuffers = bounceBuffers(root, m.Confidential)
	if part := field(cpuinfo, "CPU part"); m.CPU == "" && part != "" {
		m.CPU = "implementer " + field(cpuinfo, "CPU implementer") + " part " + part
	}
	describeTuning(root, &m)
	return m
}

func mitigations(root string) []record.Mitigation {
	const dir = "sys/devices/system/cpu/vulnerabilities"
	entries, _ := os.ReadDir(filepath.Join(root, dir)) // Without the folder they are unknown.
	var found []record.Mitigation
	for _, entry := range entries {
		if state := text(root, dir+"/"+entry.Name()); state != "" {
			found = append(found, record.Mitigation{Name: entry.Name(), State: state})
		}
	}
	return found
}

// commandLine leaves out what follows "--", which is for init, and the values
// of parameters that may carry credentials.
func commandLine(line string) string {
	var kept []string
	for word := range strings.FieldsSeq(line) {
		if word == "--" {
			break
		}
		name, value, _ := strings.Cut(word, "=")
		for _, mark := range []string{"pass", "secret", "token", "key", "credential"} {
			if value != "" && strings.Contains(strings.ReplaceAll(strings.ToLower(name), "bypass", ""), mark) ||
				strings.Contains(value, "://") {
				word = name + "=(withheld)"
			}
		}
		kept = append(kept, word)
	}
	return strings.Join(kept, " ")
}

// text returns a small file's content, or nothing.
func text(root, path string) string {
	data, _ := os.ReadFile(filepath.Join(root, path))
	return strings.TrimSpace(string(data))
}

// chosen returns the word in brackets, by which /sys marks one of several choices.
func chosen(choices string) string {
	_, rest, _ := strings.Cut(choices, "[")
	word, _, _ := strings.Cut(rest, "]")
	return word
}

// field returns the value of the first line of the form "name: value".
func field(content, name string) string {
	for line := range strings.Lines(content) {
		if key, value, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// kibibytes returns a field of /proc/meminfo, or 0.
func kibibytes(meminfo, name string) unit.Size {
	n, _ := strconv.ParseInt(strings.TrimSuffix(field(meminfo, name), " kB"), 10, 64)
	return unit.Size(n) * unit.KiB
}
