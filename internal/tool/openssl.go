package tool

import "path"

// The files, within its own folder, of a program that speaks TLS.
const (
	// IdentityFile holds a server's certificate and key in PEM.
	IdentityFile = "identity.pem"
	// OpenSSLFile holds OpenSSLConfig.
	OpenSSLFile = "openssl.cnf"
)

// OpenSSLConfig gives a program the key exchange and cipher of the built-in
// probes. Each system has defaults of its own, whose handshakes can cost several times as much.
const OpenSSLConfig = `openssl_conf = init
[init]
ssl_conf = ssl
[ssl]
system_default = tls
[tls]
Groups = X25519
Ciphersuites = TLS_AES_128_GCM_SHA256
`

// OpenSSLEnv returns the environment in which a program reads the OpenSSLFile in dir.
func OpenSSLEnv(dir string) []string { return []string{"OPENSSL_CONF=" + path.Join(dir, OpenSSLFile)} }
