package wg

import (
	"crypto/ecdh"
	"crypto/rand"
	"net/netip"
)

// Device is the name of the tunnel's interface.
const Device = "wg0"

const port = 51820

// A Config is one end of a tunnel with one peer.
type Config struct {
	MTU                 int
	PrivateKey, PeerKey []byte
	// Peer is the other end's address on the wire, and PeerRange what lies behind it.
	Peer      netip.Addr
	PeerRange netip.Prefix
}

// Introduce gives two ends fresh keys, and each the other's public one.
func Introduce(a, b *Config) error {
	for _, ends := range [][2]*Config{{a, b}, {b, a}} {
		key, err := ecdh.X25519().GenerateKey(rand.Reader)
		if err != nil {
			return err
		}
		ends[0].PrivateKey, ends[1].PeerKey = key.Bytes(), key.PublicKey().Bytes()
	}
	return nil
}
