package cni

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var somewhere = Placeholders{
	Node: 2, Pod: 11, PodRange: netip.MustParsePrefix("198.19.2.0/24"), Uplink: "eth0", MTU: 9000,
}

func TestPlaceholdersAreFilledIn(t *testing.T) {
	const config = `{"name": "n", "cniVersion": "1.0.0", "type": "ptp",
		"mtu":${MTU},"x":"${NODE} ${POD} ${POD_RANGE} ${UPLINK} $5"}`
	list, err := Template{"a.conf", config}.fill(somewhere)
	if err != nil {
		t.Fatal(err)
	}
	got := string(list.Plugins[0].Bytes)
	if list.CNIVersion != "1.0.0" || !strings.Contains(got, `"mtu":9000`) ||
		!strings.Contains(got, `"2 11 198.19.2.0/24 eth0 $5"`) {
		t.Errorf("got version %q and %s", list.CNIVersion, got)
	}
}

var mistakes = map[string]string{
	"{\n\"name\": \"${POD_RANG}\"}":    `a.conf:2: unknown placeholder "POD_RANG"`,
	"{\n\"name\": \"n\",\n oops}":      "a.conf:3: invalid character",
	"":                                 "a.conf:1: unexpected end",
	`{"type": "ptp"}`:                  `needs a "name"`,
	`{"name": "n"}`:                    `want a list of "plugins"`,
	`{"name": "n", "plugins": [{}]}`:   "missing 'type'",
	strings.Repeat(" ", 1<<20) + "{ }": "larger than the limit of 1MiB",
}

func TestMistakesAreNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.conf")
	for text, want := range mistakes {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestByteOrderMarkIsRead(t *testing.T) {
	const config = `{"name": "n", "type": "ptp"}`
	utf16 := []byte{0xff, 0xfe}
	for _, b := range []byte(config) {
		utf16 = append(utf16, b, 0)
	}
	path := filepath.Join(t.TempDir(), "a.conf")
	for _, data := range [][]byte{[]byte("\ufeff" + config), utf16} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Read(path); err != nil || got.text != config {
			t.Errorf("%q gives %q, %v", data, got.text, err)
		}
	}
}

func FuzzFill(f *testing.F) {
	f.Add(`{"name": "n", "plugins": [{"type": "ptp", "mtu": ${MTU}}]}`)
	for text := range mistakes {
		f.Add(strings.TrimSpace(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if list, err := (Template{"a.conf", text}).fill(somewhere); err == nil && len(list.Plugins) == 0 {
			t.Error("accepted a configuration with no plugin")
		}
	})
}
