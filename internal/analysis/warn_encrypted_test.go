package analysis

import (
	"strings"
	"testing"

	"tare/internal/record"
	"tare/internal/vocab"
)

func TestEncryptedBaseline(t *testing.T) {
	for name, c := range map[string]struct {
		places, setting string
		onHost          vocab.Status
		says            string
	}{
		"by the setting":            {"k/host k/pod", "wireguard", "", "set to encrypt"},
		"by the setting, unchecked": {"k/host k/pod", "wireguard", vocab.Unknown, "set to encrypt"},
		"by the check":              {"k/host k/pod", "", vocab.Yes, "a check found"},
		"read despite the setting":  {"k/host k/pod", "wireguard", vocab.No, ""},
		"only pods are encrypted":   {"k/host k/pod", "", vocab.No, ""},
		"no host baseline":          {"k/pod k/service", "wireguard", vocab.Yes, ""},
	} {
		f := newRun(strings.Fields(c.places)...).fill(8, 1e9, 9e8)
		f.Environments = []record.Environment{{Subject: "k", Network: &record.Network{HostEncryption: c.setting}}}
		f.Checks = []record.Check{{Subject: "k", Status: vocab.Yes, Proves: vocab.Encryption, OnHost: c.onHost}}
		got := ""
		for _, w := range f.summary(t).Warnings {
			if w.Code == "encrypted-baseline" && w.Subject == "k" && w.Path == vocab.Host {
				got += w.Message
			}
		}
		if (got == "") != (c.says == "") || !strings.Contains(got, c.says) {
			t.Errorf("%s: got %q, want %q", name, got, c.says)
		}
	}
}
