package tool_test

import (
	"testing"
	"time"

	"tare/internal/tool"
	"tare/internal/tool/dnsperf"
	"tare/internal/tool/wrk"
)

const (
	wrkOutput = "Requests/sec: 99.50\n" +
		"totals: 2000500 us, 200 replies, 51200 bytes, 30 error replies, 2 socket errors\n"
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
	want := tool.Requests{Elapsed: elapsed, Good: 170, Failed: 30, Unanswered: 2, Bytes: 51200}
	if got, err := wrk.Read(wrkOutput); err != nil || got != want {
		t.Errorf("wrk: %+v, %v", got, err)
	}
	want = tool.Requests{Elapsed: elapsed, Good: 60, Failed: 40, Unanswered: 5}
	got, codes, err := dnsperf.Read(dnsperfOutput, "noerror")
	if err != nil || got != want || codes["refused"] != 40 {
		t.Errorf("dnsperf: %+v, %v, %v", got, codes, err)
	}
}

func FuzzRequestReaders(f *testing.F) {
	for _, seed := range []string{wrkOutput, dnsperfOutput, wrkOutput[:50], dnsperfOutput[:90], ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		check := func(r tool.Requests, err error) {
			if err == nil && (r.Elapsed <= 0 || r.Good < 0 || r.Failed < 0) {
				t.Errorf("took %+v", r)
			}
		}
		check(wrk.Read(output))
		r, _, err := dnsperf.Read(output, "noerror")
		check(r, err)
	})
}
