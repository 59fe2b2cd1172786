package tool

import (
	"testing"
	"time"
)

const (
	wrkOutput     = "Requests/sec: 99.50\ntotals: 2000500 us, 200 replies, 51200 bytes, 30 error replies, 2 socket errors\n"
	dnsperfOutput = `Statistics:

  Queries sent:         105
  Queries completed:    100 (95.24%)
  Queries lost:         5 (4.76%)

  Response codes:       NOERROR 60 (60.00%), REFUSED 40 (40.00%)
  Run time (s):         2.000500
`
)

func TestErrorRepliesAreNotGood(t *testing.T) {
	const elapsed = 2000500 * time.Microsecond
	if got, err := ReadWrk(wrkOutput); err != nil || got != (Requests{elapsed, 170, 30, 2, 51200}) {
		t.Errorf("wrk: %+v, %v", got, err)
	}
	if got, codes, err := ReadDnsperf(dnsperfOutput, "noerror"); err != nil || got != (Requests{elapsed, 60, 40, 5, 0}) || codes["refused"] != 40 {
		t.Errorf("dnsperf: %+v, %v, %v", got, codes, err)
	}
}

func FuzzRequestReaders(f *testing.F) {
	for _, seed := range []string{wrkOutput, dnsperfOutput, wrkOutput[:50], dnsperfOutput[:90], ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		check := func(r Requests, err error) {
			if err == nil && (r.Elapsed <= 0 || r.Good < 0 || r.Failed < 0) {
				t.Errorf("took %+v", r)
			}
		}
		check(ReadWrk(output))
		r, _, err := ReadDnsperf(output, "noerror")
		check(r, err)
	})
}
