package text_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/text"
)

func saved(t *testing.T, data string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEncodings(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"empty":                 {"", ""},
		"UTF-8":                 {"Zür", "Zür"},
		"UTF-8 with a mark":     {"\ufeffZür", "Zür"},
		"UTF-16, little-endian": {"\xff\xfeZ\x00\xfc\x00r\x00", "Zür"},
		"UTF-16, big-endian":    {"\xfe\xff\x00Z\x00\xfc\x00r", "Zür"},
		"one stray byte":        {"Zür\xff\ufffd", "Zür\\xff\ufffd"},
		"Windows-1252":          {"Z\xfcr", `Z\xfcr`},
	} {
		got, err := text.ReadFile(saved(t, c.data), 8)
		if err != nil || text.Escape(got) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestErrorsNameTheFile(t *testing.T) {
	path := saved(t, "123456789")
	_, err := text.ReadFile(path, 8)
	if err == nil || !strings.Contains(err.Error(), path+" is larger than the limit of 8B") {
		t.Errorf("a file over the limit gave %v", err)
	}
	_, err = text.ReadFile(path+"x", 8)
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gave %v", err)
	}
}
