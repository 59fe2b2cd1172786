// Package openssl configures the TLS of the programs that use OpenSSL.
package openssl

import "path"

// The files, within its own folder, of a program that speaks TLS.
const (
	// IdentityFile holds a server's certificate and key in PEM.
	IdentityFile = "identity.pem"
	// ConfigFile holds Config.
	ConfigFile = "openssl.cnf"
)

// Config gives a program the key exchange and cipher of the built-in
// probes. Each system has defaults of its own, whose handshakes can cost several times as much.
const Config = `openssl_conf = init
[init]
ssl_conf = ssl
[ssl]
system_default = tls
[tls]
Groups = X25519
Ciphersuites = TLS_AES_128_GCM_SHA256
`

// Env returns the environment in which a program reads the ConfigFile in dir.
func Env(dir string) []string { return []string{"OPENSSL_CONF=" + path.Join(dir, ConfigFile)} }
