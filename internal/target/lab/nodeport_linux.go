package lab

import (
	"encoding/binary"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"tare/internal/vocab"
)

// masqueradeMark is kube-proxy's own.
var masqueradeMark = binary.NativeEndian.AppendUint32(nil, 0x4000)

// addNodePort lets the client's node forward its own ports to the server pod, and masquerade what it forwards.
// As under kube-proxy, that is tried only after all services.
func (l *lab) addNodePort(r *ruleset, prerouting, measured *nftables.Chain) {
	n := r.node
	if n != l.client.node || !slices.Contains(l.Needs.Paths, vocab.NodePort) {
		return
	}
	c := l.layout.Paths[vocab.Pod]
	c.Dial = n.addr
	l.layout.Paths[vocab.NodePort] = c
	for _, p := range n.pods {
		r.add(prerouting, addrIs(destinationOffset, n.addr), addrIs(sourceOffset, p.addr), clause{
			&expr.Immediate{Register: 1, Data: masqueradeMark},
			&expr.Meta{Key: expr.MetaKeyMARK, SourceRegister: true, Register: 1},
		}, jump(measured))
	}
	postrouting := r.hook("nodeport", nftables.ChainTypeNAT, nftables.ChainHookPostrouting,
		nftables.ChainPriorityNATSource)
	r.add(postrouting, clause{&expr.Meta{Key: expr.MetaKeyMARK, Register: 1}, equals(masqueradeMark...)},
		clause{&expr.Masq{FullyRandom: true}})
	// The bit is the kernel's IPS_SRC_NAT. The filter comes after the translation, so it sees the first packet too.
	left := r.hook("masqueraded", nftables.ChainTypeFilter, nftables.ChainHookPostrouting,
		nftables.ChainPriorityRef(*nftables.ChainPriorityNATSource+1))
	r.add(left, wasTranslated, conntrackHas(expr.CtKeySTATUS, 1<<4), count)
	l.expect([]vocab.Path{vocab.NodePort},
		atLeast(r.bytesThrough(left, "masqueraded bytes"), bothWays), atLeast(received(l.server.dev), sent))
}
