package plan

import (
	"slices"

	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// checkMaxLoad says why a workload may not run under a subject's cap, if it may not.
func checkMaxLoad(w Workload, maxLoad unit.BitRate) error {
	switch {
	case maxLoad == 0 || w.Description.Paths == nil && w.Description.Sends == "":
		return nil
	case w.Description.KeepsTo == nil:
		return workload.CannotPace(w.Kind)(maxLoad)
	}
	return w.Description.KeepsTo(maxLoad)
}

// checkClients says why several clients cannot load a subject's server, if they cannot.
func checkClients(w Workload, s Subject) error {
	ports := target.PortsOf(s.Options).Count()
	switch {
	case w.Clients > 1 && s.Tours():
		return target.Unsupported("several clients need one server that stays, and pairs=all moves it")
	case w.Clients >= ports: // The service path starts at the second port.
		return target.Unsupported("each client takes a port of the server, and its %d serve at most %d; "+
			"on a cluster or on hosts, ports= gives more", ports, ports-1)
	}
	return nil
}

// serverOf returns the first of the paths that lead to the same server as p.
func serverOf(p vocab.Path) vocab.Path {
	if p == vocab.Service || p == vocab.NodePort {
		return vocab.Pod
	}
	return Carrier(p)
}

// checkPorts refuses a plan whose servers need more ports on one endpoint than
// there are. They all start before the first trial, and stay until the last.
func (b *builder) checkPorts() {
	var servers []record.Cell
	// The built-in probes take a port for one trial at a time, from the bottom of the range.
	held, borrowed := map[record.Cell]int{}, map[record.Cell]int{}
	for _, w := range b.plan.Workloads {
		for _, c := range w.Cells {
			server := record.Cell{Subject: c.Subject, Path: serverOf(c.Path)}
			if !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
			held[server] += w.Description.PortsOn(b.plan.Subject(c.Subject).Description, c.Path)
			borrows, ports := w.Description.ServerPorts == 0 || w.Description.HasBackground, max(w.Clients, 1)
			switch {
			case borrows && c.Path == vocab.Service:
				borrowed[server] = max(borrowed[server], ports+1) // The service path starts at the second port.
			case borrows || len(b.plan.Checks) > 0:
				borrowed[server] = max(borrowed[server], ports)
			}
		}
	}
	for _, server := range servers {
		if server.Path == vocab.Pod {
			borrowed[server] = max(borrowed[server], b.planNodePorts(server.Subject))
		}
		ports := target.PortsOf(b.plan.Subject(server.Subject).Options)
		if needed := held[server] + borrowed[server]; needed > ports.Count() {
			b.addf(b.root.at, "the workloads need %d ports on the server of %s, and tare uses only %d (%d to %d); "+
				"split them over several runs", needed, server, ports.Count(), ports.First, ports.Last)
		}
	}
}

// planNodePorts asks the subject for as few as its workloads need. It returns how many
// of the server's ports must then stay free for those that hold none for the whole run.
func (b *builder) planNodePorts(subject string) (free int) {
	held, borrowed := 0, 0
	for _, w := range b.plan.Workloads {
		for _, c := range w.Cells {
			if c.Subject == subject && c.Path == vocab.NodePort {
				atOnce := max(w.Clients, 1)
				if w.Description.HasBackground && w.Description.ServerPorts == 0 {
					atOnce++
				}
				held, borrowed = held+w.Description.ServerPorts, max(borrowed, atOnce)
			}
		}
	}
	if borrowed == 0 {
		return 0
	}
	b.plan.Subject(subject).Needs.NodePorts = held + borrowed
	return target.PortsBeforeNodePorts + borrowed
}
