package workload

import (
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Site is where a workload or check runs. It holds what was asked for.
type Site struct {
	Subject target.Subject
	// Name is the subject's, for the user's own programs.
	Name string
	Path vocab.Path
	// Group is set with a Path. For vocab.Proxy it is the pod path's, and the
	// workload puts the proxy in front of its server.
	Group    *target.Group
	Endpoint *target.Endpoint // with target.HasCompute
	Volume   *target.Volume   // with target.HasStorage
	// MaxLoad is the most that may be sent in either direction; 0 is no cap.
	MaxLoad unit.BitRate
	// RoundTrip is that of the idle path, and 0 where it is not known.
	RoundTrip time.Duration
	// Remote is set on someone's real machines.
	Remote bool
	// Token is the run's secret, which peers show to the agents' listeners.
	Token probe.Token
	// Network is what the subject's environment says of its network. Only checks get it, and it may be nil.
	Network *record.Network
	// Proven has the answers of the subject's checks that prove a feature. These run first. Only checks get it.
	Proven map[vocab.Feature]vocab.Status
}

// Listen tells a built-in server where to wait. The service path has a port of
// its own. A client chooses ports and timestamps separately for each address that
// it dials, so at one port the server's TIME_WAIT sockets and conntrack entries from
// the pod path would turn the service path's connections away, and the reverse.
func (s Site) Listen() probe.Listen {
	listen := s.Group.Server().Listen(s.Token)
	if s.Path == vocab.Service {
		listen.Ports.First++
	}
	return listen
}

// Dial tells a built-in client where to find the server that listens on a port.
func (s Site) Dial(client *target.Endpoint, port uint16) probe.Dial {
	return probe.Dial{From: client.Addr, To: s.Group.At(port), Token: s.Token}
}
