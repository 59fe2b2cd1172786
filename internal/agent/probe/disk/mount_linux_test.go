package disk

import (
	"strings"
	"testing"
)

func TestOnlyMountOptionsThatBearOnSpeedAreKept(t *testing.T) {
	for options, want := range map[string]string{
		"rw,noatime,rw,data=journal,discard":                                        "rw noatime data=journal discard",
		"rw,vers=4.1,rsize=1048576,hard,addr=192.0.2.7,username=ann,password=x":     "rw vers=4.1 rsize=1048576 hard",
		`rw,context="system_u:object_r:file_t:s0:c1,c2",lowerdir=/a:/b,upperdir=/c`: "rw",
	} {
		if got := strings.Join(publicOptions(options), " "); got != want {
			t.Errorf("%s gives %q, want %q", options, got, want)
		}
	}
}
