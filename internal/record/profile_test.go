package record

import (
	"bytes"
	"compress/gzip"
	"maps"
	"strings"
	"testing"
)

func TestStacksSurviveFolding(t *testing.T) {
	for _, counts := range []map[Stack]int{{}, {UserSpace: 3, "do_syscall_64;tcp_sendmsg": 40, "do_syscall_64": 1}} {
		if got, err := Fold(counts).Unfold(); err != nil || !maps.Equal(got, counts) {
			t.Errorf("%v became %v, %v", counts, got, err)
		}
	}
}

func compressed(text string) Folded {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.Bytes()
}

func TestDamagedStacksAreRefused(t *testing.T) {
	whole := Fold(map[Stack]int{"a;b": 1})
	for name, folded := range map[string]Folded{
		"not gzip": Folded("a;b 1"), "cut": whole[:len(whole)-4], "no count": compressed("a;b\n"),
		"negative": compressed("a;b -1\n"),
		"huge":     bytes.Repeat(compressed(strings.Repeat(strings.Repeat("a", 4093)+" 1\n", 256)), 65),
	} {
		if _, err := folded.Unfold(); err == nil || !strings.Contains(err.Error(), "damaged stacks") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzUnfold(f *testing.F) {
	f.Add("a;b 1\n[user] 7\n")
	f.Fuzz(func(t *testing.T, text string) {
		counts, err := compressed(text).Unfold()
		for stack, n := range counts {
			if err != nil || stack == "" || n < 0 {
				t.Errorf("got %q %d, %v", stack, n, err)
			}
		}
	})
}
