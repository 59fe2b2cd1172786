// Package httpload is the built-in HTTP/1.1 client and server. The client asks
// for one file again and again, whose name is the run's token, or sends the
// user's own request to a Target.
package httpload

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
)

// Host is the server's name in requests and in its certificate.
const Host = "tare.test"

// FileName returns the name of the only file that a server gives out.
func FileName(token probe.Token) string { return hex.EncodeToString(token[:]) }

// A ClientRequest is one trial of the client.
type ClientRequest struct {
	ask.Spec
	Token probe.Token
	// Size is that of the body in a good reply.
	Size      int64
	KeepAlive bool
	// Certificate, in PEM, is the only one that the server may show. Empty is no TLS.
	Certificate string
}

// A ServerRequest starts a server that runs until it is stopped.
type ServerRequest struct {
	probe.Listen
	Size       int64
	Congestion string
	// Identity is empty for no TLS.
	Identity Identity
	// Joins makes it listen beside another server on the port, and take a share of the connections.
	Joins bool
}

// An Identity is a certificate that signs itself and its key, both in PEM.
type Identity struct{ Certificate, Key string }

// NewIdentity makes an ECDSA P-256 identity for Host.
func NewIdentity() (Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Identity{}, fmt.Errorf("make a key: %w", err)
	}
	// The nodes' clocks may be far from this one.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: Host}, DNSNames: []string{Host},
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(10, 0, 0),
	}
	certificate, signErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(signErr, keyErr); err != nil {
		return Identity{}, fmt.Errorf("make a certificate: %w", err)
	}
	return Identity{
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})),
	}, nil
}

// tlsConfig fixes what every server can do alike: full TLS 1.3 handshakes with X25519.
func tlsConfig() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, CurvePreferences: []tls.CurveID{tls.X25519},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
	}
}

// TLS returns the client's configuration, or nil for no TLS.
func (r ClientRequest) TLS() (config *tls.Config, err error) {
	if r.Certificate == "" {
		return config, nil
	}
	config = tlsConfig()
	config.ServerName, config.RootCAs = Host, x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(r.Certificate)) {
		return nil, errors.New("the server's certificate is not in PEM")
	}
	return config, nil
}

// TLS returns the server's configuration, or nil for no TLS.
func (r ServerRequest) TLS() (config *tls.Config, err error) {
	if r.Identity == (Identity{}) {
		return config, nil
	}
	pair, err := tls.X509KeyPair([]byte(r.Identity.Certificate), []byte(r.Identity.Key))
	if err != nil {
		return nil, fmt.Errorf("read the certificate: %w", err)
	}
	config = tlsConfig()
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
