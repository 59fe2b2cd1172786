package machine

import "testing"

func TestOnlyExceededAllowancesCount(t *testing.T) {
	got := exceededAllowances(map[string]uint64{
		"bw_in_allowance_exceeded": 5, "pps_allowance_exceeded": 2,
		"conntrack_allowance_available": 1000, "tx_timeout": 1,
	})
	if got != 7 {
		t.Errorf("got %d, want 7", got)
	}
}
