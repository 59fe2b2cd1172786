package tool_test

import (
	"testing"
	"time"

	"tare/internal/tool"
	"tare/internal/tool/curl"
	"tare/internal/tool/openssh"
)

const (
	curlLine = "bytes=67108864 asked=0.200463 done=0.255009\n"
	scpLines = "Transferred: sent 22640, received 67156516 bytes, in 0.5 seconds\r\n" +
		"Bytes per second: sent 45280.0, received 134313032.0\r\n"
)

func TestReadTransfers(t *testing.T) {
	got, err := curl.Read(curlLine)
	if err != nil || got != (tool.Transfer{Bytes: 64 << 20, Elapsed: 54546 * time.Microsecond}) {
		t.Errorf("curl: %+v, %v", got, err)
	}
	got, err = openssh.Read("Authenticated\r\n" + scpLines)
	if err != nil || got != (tool.Transfer{Bytes: 67156516, Elapsed: time.Second / 2}) {
		t.Errorf("scp: %+v, %v", got, err)
	}
}

func FuzzReadTransfer(f *testing.F) {
	for _, seed := range []string{
		curlLine, scpLines, "", "bytes=0 asked=0.000000 done=0.000000",
		"bytes=1 asked=0 done=Inf", "bytes=1 asked=0 done=1e-30",
		"Transferred: sent 1, received 1 bytes\nBytes per second: sent 0.0, received 0.0",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, output string) {
		for _, read := range []func(string) (tool.Transfer, error){curl.Read, openssh.Read} {
			if got, err := read(output); err == nil && got.Elapsed <= 0 {
				t.Errorf("read %+v", got)
			}
		}
	})
}
