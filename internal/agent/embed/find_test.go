package embed

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// program returns the smallest ELF file with one segment, followed by a mark that tells it from others.
func program(t *testing.T, machine elf.Machine, segment elf.ProgType, mark string) []byte {
	t.Helper()
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Ehsize: 64, Phoff: 64, Phentsize: 56, Phnum: 1,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{header, elf.Prog64{Type: uint32(segment)}})
	if err != nil {
		t.Fatal(err)
	}
	return append(data, mark...)
}

func file(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func packed(t *testing.T, data []byte) *fstest.MapFile {
	t.Helper()
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	if _, err := w.Write(data); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return &fstest.MapFile{Data: buf.Bytes()}
}

func TestFind(t *testing.T) {
	var (
		given   = program(t, elf.EM_X86_64, elf.PT_LOAD, "given")
		inside  = program(t, elf.EM_X86_64, elf.PT_LOAD, "embedded")
		self    = program(t, elf.EM_X86_64, elf.PT_LOAD, "self")
		dynamic = program(t, elf.EM_X86_64, elf.PT_INTERP, "dynamic")
		full    = fstest.MapFS{"embedded/linux-amd64.gz": packed(t, inside)}
		damaged = fstest.MapFS{"embedded/linux-amd64.gz": {Data: packed(t, inside).Data[:30]}}
	)
	for _, c := range []struct {
		name, explicit, arch string
		embedded             fstest.MapFS
		self, want           []byte
		wantError            []string
	}{
		{
			name: "the flag comes first", explicit: file(t, given), arch: "amd64", embedded: full, self: self,
			want: given,
		},
		{name: "then the embedded agent", arch: "x86_64", embedded: full, self: self, want: inside},
		{name: "then tare itself", arch: "amd64", self: self, want: self},
		{name: "tare is dynamic", arch: "amd64", self: dynamic,
			wantError: []string{"dynamically linked", "make install", "GOARCH=amd64 go build"}},
		{name: "another architecture", arch: "aarch64", embedded: full, self: self,
			wantError: []string{"built for amd64, not arm64", "GOARCH=arm64 go build"}},
		{name: "a script is not replaced", explicit: file(t, []byte("#!/bin/sh\n")), arch: "amd64",
			embedded: full, self: self,
			wantError: []string{"--agent", "not a Linux program"}},
		{name: "a missing file is not replaced", explicit: filepath.Join(t.TempDir(), "gone"), arch: "amd64",
			embedded: full, self: self,
			wantError: []string{"gone", "no such file"}},
		{name: "a folder", explicit: t.TempDir(), arch: "amd64", wantError: []string{"not a regular file"}},
		{
			name: "a damaged embedded agent", arch: "amd64", embedded: damaged, self: self,
			wantError: []string{"embedded agent", "EOF"},
		},
		{name: "an unknown architecture", arch: "vax", wantError: []string{`"vax"`, "amd64, arm64"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := finder{embedded: c.embedded, self: func() (string, error) { return file(t, c.self), nil }}
			got, err := f.find(c.explicit, c.arch)
			for _, want := range c.wantError {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("error %v lacks %q", err, want)
				}
			}
			if c.want == nil {
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(got.Data, c.want) || got.SHA256 != fmt.Sprintf("%x", sha256.Sum256(c.want)) {
				t.Errorf("got the agent from %s, with checksum %s", got.Source, got.SHA256)
			}
		})
	}
}
