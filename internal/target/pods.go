package target

import (
	"context"
	"time"

	"tare/internal/unit"
)

// PodMeter is implemented by subjects that can say what a cluster's own pods use.
type PodMeter interface {
	// SamplePods returns the latest sample of each running pod of a duty. It
	// returns an Unsupported error where there is none, or the rights are lacking.
	SamplePods(context.Context, PodDuty) ([]PodSample, error)
}

// A PodDuty picks some of a cluster's own pods.
type PodDuty string

// The duties.
const (
	CNIPods PodDuty = "CNI" // on the subject's nodes
	DNSPods PodDuty = "DNS" // on any node
)

// A PodSample is what a kubelet last read of one pod. It reads every 10 to 20
// seconds whoever asks, so a rate needs two samples that differ in Taken.
type PodSample struct {
	UID, Node string
	// Taken is by the node's clock.
	Taken time.Time
	// CPU is the running total.
	CPU time.Duration
	// Cores is the kubelet's own rate over the time before Taken, or nil.
	Cores *float64
	// Memory is the working set.
	Memory unit.Size
}
