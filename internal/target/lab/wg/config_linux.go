package wg

import (
	"crypto/ecdh"
	"crypto/rand"
	"net/netip"
)

// Device is the name of the tunnel's interface.
const Device = "wg0"

const port = 51820

// A Config is one side of a tunnel with one peer.
type Config struct {
	MTU                 int
	PrivateKey, PeerKey []byte
	// Peer is the other side's address on the wire, and PeerRange what lies behind it.
	Peer      netip.Addr
	PeerRange netip.Prefix
}

// ExchangeKeys gives two sides fresh keys, and each the other's public one.
func ExchangeKeys(a, b *Config) error {
	for _, sides := range [][2]*Config{{a, b}, {b, a}} {
		key, err := ecdh.X25519().GenerateKey(rand.Reader)
		if err != nil {
			return err
		}
		sides[0].PrivateKey, sides[1].PeerKey = key.Bytes(), key.PublicKey().Bytes()
	}
	return nil
}
