package target

import (
	"context"
	"time"

	"tare/internal/unit"
)

// CNIMeter is implemented by subjects whose network plugin may run in pods.
type CNIMeter interface {
	// CNIAtRest returns the samples from before anything was set up. It returns
	// none where there are no such pods, or they cannot be read.
	CNIAtRest() []PodSample
	// SampleCNI returns the latest sample of each such pod on the subject's nodes.
	SampleCNI(context.Context) ([]PodSample, error)
}

// A PodSample is what a kubelet last read of one pod. It reads every 10 to 20
// seconds, whoever asks.
type PodSample struct {
	UID, Node string
	// Taken is by the node's clock, in whole seconds.
	Taken time.Time
	// CPU is the running total.
	CPU time.Duration
	// Cores is the rate between the kubelet's last two readings, or nil.
	Cores *float64
	// Memory is the working set.
	Memory unit.Size
}
