package target

import (
	"strings"
	"testing"

	"tare/internal/param"
)

func TestPortsTakeOnlyARangeThatCanWork(t *testing.T) {
	for text, want := range map[string]string{
		"9100": "first and the last", "9131-9100": "first and the last", "65530-65540": "first and the last",
		"80-99": "from 1024 up", "9100-9104": "that is 5 ports", "9000-9999": "that is 1000 ports",
	} {
		if _, err := Ports.Decl().Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	value, err := Ports.Decl().Parse("65530 - 65535")
	if got := PortsOf(param.Values{"ports": value}); err != nil || got.String() != "65530-65535" {
		t.Errorf("got %v, %v", got, err)
	}
}
