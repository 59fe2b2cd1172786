package ipvs

import "testing"

const table = `       Total Incoming Outgoing         Incoming         Outgoing
CPU    Conns  Packets  Packets            Bytes            Bytes
  0        1        4        3              100               10
  A        2        4        3               FF                1
  ~        3        8        6              1FF               11

     Conns/s   Pkts/s   Pkts/s          Bytes/s          Bytes/s
           0        0        0               7F                0
`

func TestSumBytes(t *testing.T) {
	if got, err := sumBytes(table); got != 0x210 || err != nil {
		t.Errorf("got %#x, %v", got, err)
	}
}

func FuzzSumBytes(f *testing.F) {
	f.Add(table)
	f.Add(table[:150])
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := sumBytes(text); err != nil && got != 0 {
			t.Errorf("got %d with %v", got, err)
		}
	})
}
