package lab

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/target/lab/netns"
)

// addIPsec encrypts between the nodes with ESP in tunnel mode and AES-128-GCM.
func addIPsec(_ context.Context, l *lab) error {
	if l.encryption() != ipsec {
		return nil
	}
	for i, from := range l.nodes {
		to, state := from.peer, association(from)
		err := from.protect(state, l.espPolicy(from, netlink.XFRM_DIR_OUT))
		if err == nil {
			err = to.protect(state, l.espPolicy(from, netlink.XFRM_DIR_IN), l.espPolicy(from, netlink.XFRM_DIR_FWD))
		}
		if err != nil {
			return missingFeature("IPsec ESP with AES-GCM", "-a xfrm_user esp4", err)
		}
		l.expect(l.encryptedPaths(), atLeast(to.decrypted(state), [...]trafficPart{sent, returned}[i]))
	}
	l.layout.Encryption = string(ipsec)
	return nil
}

// association returns the security association for what a node sends, with a fresh key.
func association(from *node) *netlink.XfrmState {
	key := make([]byte, 16+4) // with its salt
	_, _ = rand.Read(key)     // It never fails.
	return &netlink.XfrmState{
		Src: from.addr.AsSlice(), Dst: from.peer.addr.AsSlice(), Spi: 0x100 + int(from.number), Reqid: 1,
		Proto: netlink.XFRM_PROTO_ESP, Mode: netlink.XFRM_MODE_TUNNEL,
		// Nothing renews the key, and a long run can outlast 32-bit sequence numbers.
		ESN: true, ReplayWindow: 1024,
		Aead: &netlink.XfrmStateAlgo{Name: "rfc4106(gcm(aes))", Key: key, ICVLen: 128},
	}
}

// espPolicy demands ESP for what the subject's measured traffic looks like as it leaves a node.
func (l *lab) espPolicy(from *node, dir netlink.Dir) *netlink.XfrmPolicy {
	policy := &netlink.XfrmPolicy{
		Dir: dir, Src: netns.IPNet(netns.Single(from.addr)), Dst: netns.IPNet(netns.Single(from.peer.addr)),
		Tmpls: []netlink.XfrmPolicyTmpl{{
			Src: from.addr.AsSlice(), Dst: from.peer.addr.AsSlice(), Reqid: 1, Proto: netlink.XFRM_PROTO_ESP,
			Mode: netlink.XFRM_MODE_TUNNEL,
		}},
	}
	switch l.Kind {
	case hostKind:
	case vxlanKind:
		policy.Proto, policy.DstPort = unix.IPPROTO_UDP, vxlanPort
	default:
		policy.Src, policy.Dst = netns.IPNet(from.podRange()), netns.IPNet(from.peer.podRange())
	}
	return policy
}

func (n *node) protect(state *netlink.XfrmState, policies ...*netlink.XfrmPolicy) error {
	return n.Do(func() error {
		if err := netlink.XfrmStateAdd(state); err != nil {
			return fmt.Errorf("add security association: %w", err)
		}
		for _, policy := range policies {
			if err := netlink.XfrmPolicyAdd(policy); err != nil {
				return fmt.Errorf("add IPsec policy: %w", err)
			}
		}
		return nil
	})
}

func (n *node) decrypted(state *netlink.XfrmState) counter {
	return counter{n.Name + " ESP decrypted bytes", func() (bytes int64, err error) {
		err = n.Do(func() error {
			now, err := netlink.XfrmStateGet(state)
			if err == nil {
				bytes = int64(now.Statistics.Bytes)
			}
			return err
		})
		return bytes, err
	}}
}
