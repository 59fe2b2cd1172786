package workload

import (
	"testing"

	"tare/internal/target"
	"tare/internal/vocab"
)

// Both paths end at one server. At one port, each halves the other's connection
// rate on a cluster once some 20,000 connections have been made.
func TestPodAndServicePathsListenApart(t *testing.T) {
	pair := target.Pair(nil, &target.Endpoint{Ports: target.DefaultPorts})
	pod := Site{Path: vocab.Pod, Group: pair}.Listen().Ports
	service := Site{Path: vocab.Service, Group: pair}.Listen().Ports
	if pod.First == service.First || service.First < pod.First || service.Last > pod.Last {
		t.Errorf("the pod path listens from %v and the service path from %v, of %v", pod, service, target.DefaultPorts)
	}
}
