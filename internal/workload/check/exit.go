package check

import (
	"context"
	"fmt"
	"slices"

	"tare/internal/agent"
	"tare/internal/agent/probe/packet"
	"tare/internal/record"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A wayOut is how the measured traffic leaves the client's and the server's node.
type wayOut struct {
	// uplinks are the devices by which the nodes reach each other.
	uplinks [2]packet.Uplink
	// exits are the devices that the pods' packets go to, as far as the nodes show them.
	exits [2]packet.Exit
	// direct is set where the pods sit on their exits, as macvlan has it, and so pass by the nodes' routes and tunnels.
	direct bool
	// hidden is an error where the pods are on a further network whose link cannot be found.
	hidden error
}

func findWayOut(ctx context.Context, site workload.Site, nodes pair) (w wayOut, err error) {
	if w.uplinks, err = nodes.uplinks(ctx); err != nil || site.Path == vocab.Host {
		return w, err
	}
	pods := pairOf(site)
	// A sandbox may not describe its devices. It has no parent then, and neither has a pod that its node routes.
	own, _ := pods.uplinks(ctx)
	w.direct = own[0].Parent != 0 && own[1].Parent != 0
	if network := networkOf(site); network.Secondary && !w.direct {
		w.hidden = fmt.Errorf("%s is on a further network, and does not show which link of its node that takes",
			network.Interface)
		return w, nil
	}
	for i, node := range nodes {
		route := packet.PodRoute{Route: pods.route(i), Parent: own[i].Parent}
		if w.exits[i], err = agent.FindExit.Call(ctx, node.Conn, route); err != nil {
			return w, fmt.Errorf("find the device by which pods leave %s: %w", node.Node, err)
		}
	}
	return w, nil
}

// networkOf returns an empty description where the subject gave none.
func networkOf(site workload.Site) record.Network {
	if site.Network == nil {
		return record.Network{}
	}
	return *site.Network
}

// cards names the devices of one node on which the pods' packets may be seen as they go on the wire.
func (w wayOut) cards(node int) []string {
	uplink, exit := w.uplinks[node], w.exits[node]
	// What goes to any other device may yet be encrypted. A veth is a card only on a node that is itself a container.
	isCard := slices.Contains([]string{"device", "bond", "team", "vlan", "ipoib"}, exit.Kind) ||
		exit.Kind == "veth" && uplink.Kind == "veth" && exit.LeavesNamespace
	switch {
	case w.direct:
		return []string{exit.Name}
	case isCard && exit.Name != uplink.Name: // On EKS a pod leaves by the card that owns its address.
		return []string{uplink.Name, exit.Name}
	}
	return []string{uplink.Name}
}

// onUplinks reports whether the pods' exits are the devices by which the nodes reach each other.
func (w wayOut) onUplinks() bool {
	return w.exits[0].Name == w.uplinks[0].Name && w.exits[1].Name == w.uplinks[1].Name
}
