package machine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A CPU is one thread of a core.
type CPU struct {
	Number int
	// Core is the lowest number among the threads of its core.
	Core int
	// Slow marks an efficiency core, beside faster ones.
	Slow bool
}

// CPUs describes the CPUs that have these numbers. What the kernel does not say is taken to be a core like any other.
func CPUs(root string, numbers []int) []CPU {
	const slower = 0.8 // Like cores can differ a little in their top speed.
	atoms := cpuList(text(root, "sys/devices/cpu_atom/cpus"))
	cpus, capacities := make([]CPU, len(numbers)), make([]float64, len(numbers))
	for i, number := range numbers {
		dir := fmt.Sprintf("sys/devices/system/cpu/cpu%d/", number)
		siblings := cpuList(text(root, dir+"topology/thread_siblings_list"))
		cpus[i] = CPU{Number: number, Core: slices.Min(append(siblings, number)), Slow: slices.Contains(atoms, number)}
		capacities[i], _ = strconv.ParseFloat(text(root, dir+"cpu_capacity"), 64)
	}
	for i, capacity := range capacities {
		cpus[i].Slow = cpus[i].Slow || capacity < slower*slices.Max(capacities)
	}
	return cpus
}

// NUMANodes returns the numbers of each node's CPUs.
func NUMANodes(root string) [][]int {
	var nodes [][]int
	for _, list := range texts(root, "sys/devices/system/node/node*/cpulist") {
		nodes = append(nodes, cpuList(list))
	}
	return nodes
}

// cpuList reads the kernel's form, such as 0-3,8.
func cpuList(list string) (numbers []int) {
	for span := range strings.SplitSeq(list, ",") {
		var first, last int
		if n, _ := fmt.Sscanf(span, "%d-%d", &first, &last); n > 0 {
			for number := first; number <= max(first, last); number++ {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}
