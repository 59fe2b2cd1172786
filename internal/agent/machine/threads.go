package machine

import (
	"os"
	"path/filepath"
	"slices"
)

// StoreBypass returns the distinct values of Speculation_Store_Bypass among
// this process's threads, and none where the kernel does not say.
func StoreBypass(root string) []string {
	const dir = "proc/self/task"
	threads, _ := os.ReadDir(filepath.Join(root, dir))
	var states []string
	for _, thread := range threads {
		state := field(text(root, dir+"/"+thread.Name()+"/status"), "Speculation_Store_Bypass")
		if state != "" && !slices.Contains(states, state) {
			states = append(states, state)
		}
	}
	return states
}
