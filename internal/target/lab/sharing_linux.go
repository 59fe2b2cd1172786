package lab

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"tare/internal/record"
)

// This file finds other runs on the same CPU. Each run holds a shared lock on a file
// of the CPU's in sysfs, which every user may open and which needs no cleaning up.

// cpuLocks holds one file for all the subjects of this process, as they take turns.
var cpuLocks struct {
	sync.Mutex
	byCPU map[int]*os.File
}

// sharesCPU takes the lock on first use, and reports whether another run has it too.
func sharesCPU(cpu int) bool {
	cpuLocks.Lock()
	defer cpuLocks.Unlock()
	file := cpuLocks.byCPU[cpu]
	if file == nil {
		var err error
		if file, err = os.Open(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/core_id", cpu)); err != nil {
			return false
		}
		if cpuLocks.byCPU == nil {
			cpuLocks.byCPU = map[int]*os.File{}
		}
		cpuLocks.byCPU[cpu] = file
		_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}) // It only warns.
	}
	inTheWay := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &inTheWay) == nil && inTheWay.Type != unix.F_UNLCK
}

// Doubts implements target.Doubter.
func (s *subject) Doubts() []record.Doubt {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cpu := range s.layout.CPUs {
		if cpu != anyCPU && sharesCPU(cpu) {
			return []record.Doubt{{Code: "cpu-shared", Message: fmt.Sprintf(
				"another run of tare was using CPU %d too, which lowers the values of both; "+
					"run one at a time, or give each its own cpu=", cpu)}}
		}
	}
	return nil
}
