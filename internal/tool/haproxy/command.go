// Package haproxy builds the command line and configuration of HAProxy.
package haproxy

import (
	"fmt"
	"net/netip"
	"path"

	"tare/internal/tool"
	"tare/internal/tool/openssl"
)

// ConfigFile is the file of a Proxy, within its folder.
const ConfigFile = "haproxy.cfg"

// A Proxy is a layer-7 proxy in front of one server. It
// talks to the server as the client would, so the server's work stays the same.
type Proxy struct {
	Dir            string
	Listen, Server netip.AddrPort
	// Connections is how many the client keeps open at once.
	Connections int
	Threads     int
	KeepAlive   bool
	// TLS is spoken on both sides, with the openssl.IdentityFile in Dir.
	TLS bool
}

// Args returns the command line, which stays in the foreground.
func (p Proxy) Args() []string {
	return []string{"haproxy", "-db", "-f", path.Join(p.Dir, ConfigFile)}
}

// Config returns the text of ConfigFile, for a process that starts in Dir.
// With no retries, what fails at the server reaches the client as an error.
// Left to itself, HAProxy would close idle connections to the server and open others.
func (p Proxy) Config() string {
	const spare = 64 // for connections that are closing
	mode, front, back := "httpclose", "", ""
	if p.KeepAlive {
		mode = "http-keep-alive"
	}
	if p.TLS {
		front = " ssl crt ./" + openssl.IdentityFile + " ssl-min-ver TLSv1.3 no-tls-tickets alpn http/1.1"
		back = " ssl verify required ca-file ./" + openssl.IdentityFile + " no-ssl-reuse"
	}
	return fmt.Sprintf(`global
	nbthread %d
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
`, max(p.Threads, 1), p.Connections+spare, mode, address(p.Listen), front, address(p.Server), back)
}

// address leaves out the brackets of IPv6: the port follows the last colon.
func address(at netip.AddrPort) string { return at.Addr().String() + ":" + tool.Port(at) }
