package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path"
	"strings"
	"testing"

	"tare/internal/vocab"
)

// withRanges returns the client of a server that has these ServiceCIDRs, or that answers for them with a status.
func withRanges(t *testing.T, status int, cidrs string, used ...string) *client {
	t.Helper()
	var addresses []string
	for _, addr := range used {
		addresses = append(addresses, fmt.Sprintf(`{"metadata": {"name": %q}}`, addr))
	}
	items := map[string]string{"servicecidrs": cidrs, "ipaddresses": strings.Join(addresses, ",")}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status != http.StatusOK {
			w.WriteHeader(status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"items": [%s]}`, items[path.Base(r.URL.Path)])
	}))
	t.Cleanup(server.Close)
	return clientOf(t, server)
}

func TestTheServiceRangeMustHoldTheIdleServices(t *testing.T) {
	const (
		builtIn = `{"metadata": {"name": "kubernetes"}, "spec": {"cidrs": ["10.96.0.0/24", "fd00::/64"]}}`
		within  = `{"metadata": {"name": "a"}, "spec": {"cidrs": ["10.96.0.128/25"]}}`
		going   = `{"metadata": {"name": "b", "deletionTimestamp": "2025-01-01T00:00:00Z"},
			"spec": {"cidrs": ["10.98.0.0/16"]}}`
		more = `{"metadata": {"name": "c"}, "spec": {"cidrs": ["10.97.0.0/24"]}}`
	)
	for _, c := range []struct {
		status         int
		cidrs, options string
		says, refuses  string
	}{
		// Of 254 addresses 2 are in use and 25 stay free, and tare takes 2 beside the idle ones.
		{200, builtIn, "services=225", "has 254 addresses, of which 2 are in use", ""},
		{200, builtIn + "," + within + "," + going, "services=226", "", "at most 225 fit"},
		{200, builtIn + "," + more, "services=226", "has 508 addresses", ""},
		{200, builtIn, "services=9000 ip-family=ipv6", "room for any number", ""},
		{200, more, "services=9000 ip-family=ipv6", "cannot tell", ""},
		{403, "", "services=9000", "you may not list ServiceCIDRs", ""},
		{404, "", "services=9000", "does not serve ServiceCIDRs", ""},
	} {
		b := mustBuilder(t, onPaths(vocab.Service), strings.Fields(c.options)...)
		said, err := withRanges(t, c.status, c.cidrs, "10.96.0.1", "10.96.0.10", "fd00::1").
			checkServiceRange(t.Context(), b)
		if !strings.Contains(said, c.says) || (err != nil) != (c.refuses != "") ||
			!strings.Contains(fmt.Sprint(err), c.refuses) {
			t.Errorf("%s in %s: got %q and %v", c.options, c.cidrs, said, err)
		}
	}
}

func TestIdleServicesLeadNowhere(t *testing.T) {
	b := mustBuilder(t, onPaths(vocab.Service), "services=1000")
	for f, reserved := range map[family]string{ipv4: "192.0.2.0/24", ipv6: "100::/64"} {
		for i := range 1000 {
			idle := b.idleService(i, f)
			backend := netip.MustParseAddr(idle.slices[0].Endpoints[0].Addresses[0])
			if !netip.MustParsePrefix(reserved).Contains(backend) || idle.service.Spec.Selector != nil {
				t.Fatalf("Service %d leads to %v", i, backend)
			}
		}
	}
}
