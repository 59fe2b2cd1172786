package target

import (
	"context"
	"time"

	"tare/internal/unit"
)

// CNIMeter is implemented by subjects whose network plugin may run in pods.
type CNIMeter interface {
	// CNIAtRest returns the reading from before anything was set up.
	CNIAtRest() CNIReading
	// SampleCNI returns the latest reading.
	SampleCNI(context.Context) CNIReading
}

// A CNIReading has a sample of each of the network plugin's pods on a subject's
// nodes, or else the reason why it has none. It is empty for a subject that uses no node.
type CNIReading struct {
	Pods   []PodSample
	Reason string
}

// A PodSample is what a kubelet last read of one pod. It reads every 10 to 20
// seconds, whoever asks.
type PodSample struct {
	UID, Node string
	// Taken is by the node's clock, in whole seconds, and so is Started, the latest start of any of its containers.
	Taken, Started time.Time
	// CPU is the running total.
	CPU time.Duration
	// Cores is the rate between the kubelet's last two readings, or nil.
	Cores *float64
	// Memory is the working set.
	Memory unit.Size
}
