// Package compute holds the probes that load a processor, its memory and the
// kernel's basic services. Every step checks its own result, so that neither
// the compiler nor a faulty machine can skip the work unnoticed.
package compute

import "tare/internal/agent/probe"

// A Task is one kind of work.
type Task string

// The tasks. Each one's constructor says what it counts as one operation.
const (
	Integer       Task = "integer"
	Float         Task = "float"
	Hash          Task = "hash"
	Compress      Task = "compress"
	Store         Task = "store"
	Bandwidth     Task = "bandwidth"
	Latency       Task = "latency"
	Syscall       Task = "syscall"
	ContextSwitch Task = "context-switch"
	PageFault     Task = "page-fault"
	Spawn         Task = "spawn"
)

// A Trial is one slice of a task.
type Trial struct {
	Task    Task
	Threads int
	// Size is the memory of each thread for Bandwidth and Latency, a power of two.
	Size  int64
	Slice probe.Slice
}

// A Result counts the operations of all threads within the window. The
// window's CPU time leaves out the children of ContextSwitch and Spawn.
type Result struct {
	Window     probe.Window
	Operations int64
	// Cache is the size of the largest processor cache, and 0 if unknown.
	Cache int64
}

// A stepper is one thread's part of a task.
type stepper struct {
	// step does a fixed amount of work, within about a millisecond, and checks it.
	step       func() error
	operations int64 // in one step
	// enter, if set, runs first, on the thread that will do the steps.
	enter func() error
	// close, if set, runs last, whether or not anything else has.
	close func()
}
