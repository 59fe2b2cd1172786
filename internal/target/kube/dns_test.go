package kube

import (
	"errors"
	"testing"
	"time"

	"tare/internal/target"
)

const corednsPage = `# HELP process_cpu_seconds_total Total CPU time.
coredns_build_info{version="1.12 beta"} 1
coredns_dns_requests_total{proto="udp",zone="."} 1.5e+06
coredns_dns_requests_total{proto="tcp",zone="."} 7 1700000000000
coredns_dns_requests_total_other 99
process_cpu_seconds_total 12.5
`

func TestParseDNSMetrics(t *testing.T) {
	want := target.DNSUsage{CPU: 12500 * time.Millisecond, Queries: 1500007}
	if got, err := parseDNSMetrics(corednsPage); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := parseDNSMetrics("process_cpu_seconds_total 1\n"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("another program's page gives %v", err)
	}
}

func FuzzParseDNSMetrics(f *testing.F) {
	f.Add(corednsPage)
	f.Add("process_cpu_seconds_total{ NaN")
	f.Fuzz(func(t *testing.T, page string) {
		if got, err := parseDNSMetrics(page); err != nil && got != (target.DNSUsage{}) {
			t.Errorf("got %+v with %v", got, err)
		}
	})
}
