// Package dnsmasq builds the command line and configuration of a DNS server.
package dnsmasq

import (
	"fmt"
	"net/netip"
	"path"
)

// ConfigFile is the file of a Server, within its folder.
const ConfigFile = "dnsmasq.conf"

// MaxConnections is how many TCP connections dnsmasq serves at once.
const MaxConnections = 20

// A Server knows one name in one domain, and has no server to forward to.
type Server struct {
	Dir          string
	Listen       netip.AddrPort
	Domain, Name string
	Addr         netip.Addr
}

// Args returns the command line, which stays in the foreground.
func (s Server) Args() []string {
	return []string{"dnsmasq", "--keep-in-foreground", "--conf-file=" + path.Join(s.Dir, ConfigFile)}
}

// Config returns the text of ConfigFile.
func (s Server) Config() string {
	return fmt.Sprintf(`no-resolv
no-hosts
no-poll
pid-file=
log-facility=-
bind-interfaces
listen-address=%s
port=%d
local=/%s/
host-record=%s,%s
`, s.Listen.Addr(), s.Listen.Port(), s.Domain, s.Name, s.Addr)
}
