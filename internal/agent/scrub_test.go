package agent

import "testing"

func TestScrub(t *testing.T) {
	secrets := []string{"p@ss \"1\"", "p@ss", "line one\nline two\n"}
	for text, want := range map[string]string{
		`password p@ss "1".`:     "password [secret].",
		`{"key": "p@ss \"1\""}`:  `{"key": "[secret]"}`,
		"db://me:p%40ss+%221%22": "db://me:[secret]",
		"cEBzcw==":               "[secret]==",
		"> line two\r\n":         "> [secret]\r\n",
		"nothing here":           "nothing here",
	} {
		if got := scrub(text, secrets); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
