package dnsload

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// A Resolver is where a pod sends its queries.
type Resolver struct {
	Server netip.Addr
	// Domain is the cluster's, such as cluster.local.
	Domain string
}

// ParseResolver reads a pod's resolv.conf. The kubelet starts its search list
// with NAMESPACE.svc.DOMAIN and svc.DOMAIN.
func ParseResolver(text string) (r Resolver, err error) {
	var search []string
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "search":
			search = words[1:]
		case words[0] == "nameserver" && !r.Server.IsValid():
			if r.Server, err = netip.ParseAddr(words[1]); err != nil {
				return r, fmt.Errorf("its nameserver %q is not an address", words[1])
			}
		}
	}
	if !r.Server.IsValid() {
		return r, errors.New("it names no nameserver")
	}
	for i := 1; i < len(search); i++ {
		if domain, ok := strings.CutPrefix(search[i], "svc."); ok && strings.HasSuffix(search[i-1], "."+search[i]) {
			r.Domain = strings.Trim(domain, ".")
			if r.Domain != "" {
				return r, nil
			}
		}
	}
	return r, errors.New("its search list has no cluster domain")
}
