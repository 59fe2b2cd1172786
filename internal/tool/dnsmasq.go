package tool

import (
	"fmt"
	"net/netip"
	"path"
)

// DnsmasqConfig is the file of a Dnsmasq, within its folder.
const DnsmasqConfig = "dnsmasq.conf"

// DnsmasqConnections is how many TCP connections dnsmasq serves at once.
const DnsmasqConnections = 20

// A Dnsmasq knows one name in one domain, and has no server to forward to.
type Dnsmasq struct {
	Dir          string
	Listen       netip.AddrPort
	Domain, Name string
	Addr         netip.Addr
}

// Args returns the command line, which stays in the foreground.
func (d Dnsmasq) Args() []string {
	return []string{"dnsmasq", "--keep-in-foreground", "--conf-file=" + path.Join(d.Dir, DnsmasqConfig)}
}

// Config returns the text of DnsmasqConfig.
func (d Dnsmasq) Config() string {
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
`, d.Listen.Addr(), d.Listen.Port(), d.Domain, d.Name, d.Addr)
}
