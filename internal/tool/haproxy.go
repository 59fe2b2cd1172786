package tool

import (
	"fmt"
	"net/netip"
	"path"
)

// HAProxyConfig is the file of an HAProxy, within its folder.
const HAProxyConfig = "haproxy.cfg"

// An HAProxy is a layer-7 proxy with one thread, in front of one server. It
// talks to the server as the client would, so the server's work stays the same.
type HAProxy struct {
	Dir            string
	Listen, Server netip.AddrPort
	// Connections is how many the client keeps open at once.
	Connections int
	KeepAlive   bool
	// TLS is spoken on both sides, with the IdentityFile in Dir.
	TLS bool
}

// Args returns the command line, which stays in the foreground.
func (h HAProxy) Args() []string {
	return []string{"haproxy", "-db", "-f", path.Join(h.Dir, HAProxyConfig)}
}

// Config returns the text of HAProxyConfig, for a process that starts in Dir.
// With no retries, what fails at the server reaches the client as an error.
// Left to itself, HAProxy would close idle connections to the server and open others.
func (h HAProxy) Config() string {
	const spare = 64 // for connections that are closing
	mode, front, back := "httpclose", "", ""
	if h.KeepAlive {
		mode = "http-keep-alive"
	}
	if h.TLS {
		front = " ssl crt ./" + IdentityFile + " ssl-min-ver TLSv1.3 no-tls-tickets alpn http/1.1"
		back = " ssl verify required ca-file ./" + IdentityFile + " no-ssl-reuse"
	}
	return fmt.Sprintf(`global
	nbthread 1
	noreuseport
	maxconn %d
	tune.pool-low-fd-ratio 100
	tune.pool-high-fd-ratio 100
defaults
	mode http
	option %s
	http-reuse never
	retries 0
	timeout connect 1m
	timeout client 10m
	timeout server 10m
listen tare
	bind %s%s
	server measured %s%s
`, h.Connections+spare, mode, haproxyAddr(h.Listen), front, haproxyAddr(h.Server), back)
}

// haproxyAddr leaves out the brackets of IPv6: the port follows the last colon.
func haproxyAddr(at netip.AddrPort) string { return at.Addr().String() + ":" + port(at) }
