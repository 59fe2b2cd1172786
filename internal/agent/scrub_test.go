package agent

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestScrub(t *testing.T) {
	secrets := []string{"p@ss \"1\"", "p@ss", "line one\nline two\n", "a&é/😀 +"}
	for text, want := range map[string]string{
		`password p@ss "1".`:                   "password [secret].",
		`{"key": "p@ss \"1\""}`:                `{"key": "[secret]"}`,
		"db://me:p%40ss+%221%22":               "db://me:[secret]",
		"cEBzcw==":                             "[secret]==",
		"> line two\r\n":                       "> [secret]\r\n",
		`"a&\u00E9\/\ud83d\ude00 +"`:           `"[secret]"`,
		`"a\u0026é/😀 +"`:                       `"[secret]"`,
		"?k=a%26%c3%a9/%F0%9F%98%80%20+&x=%20": "?k=[secret]&x=%20",
		`"?k=a%26%C3%A9\/😀+%2B"`:               `"?k=[secret]"`,
		`"{\"k\": \"p@ss \\\"1\\\"\"}"`:        `"{\"k\": \"[secret]\"}"`,
		"nothing here":                         "nothing here",
	} {
		if got := Scrub(text, secrets); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add(`a"\%2`, `\u00e9%zz`)
	f.Add("é +&", `\ud83d`)
	f.Fuzz(func(t *testing.T, secret, other string) {
		if secret == "" || !utf8.ValidString(secret) {
			return
		}
		quoted, _ := json.Marshal(secret)
		for _, form := range []string{secret, string(quoted[1 : len(quoted)-1]), url.QueryEscape(secret)} {
			if got := Scrub(other+" "+form, []string{secret}); !strings.HasSuffix(got, "[secret]") {
				t.Errorf("%q as %q became %q", secret, form, got)
			}
		}
	})
}
