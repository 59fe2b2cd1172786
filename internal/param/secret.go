package param

import (
	"errors"
	"fmt"
	"regexp"
)

var secretName = regexp.MustCompile(`(?i)token|secret|passw|credential|signature|cookie|session|jwt` +
	`|authoriz|authentic|(api|access|private)[-_]?key` +
	`|(^|[-_])(auth|sig|pass|pwd)($|[-_])|(^|(subscription|functions?)[-_])key$`)

// IsSecretName reports whether a value under that name usually is a secret.
func IsSecretName(name string) bool { return secretName.MatchString(name) }

var (
	// setting matches a name that is given a value, in JSON, YAML or a command line.
	setting = regexp.MustCompile(`([\w./-]+)\\?"?\s*[:=]\s*[^\s,}]`)
	// secretForm matches a password in a URL, a private key and a bearer token.
	secretForm = regexp.MustCompile(`://[^\s/@]+@|PRIVATE KEY-----|(?i:bearer\s+\S)`)
)

// CheckNoSecretIn refuses a text that seems to hold one. It never repeats a value.
func CheckNoSecretIn(text string) error {
	if secretForm.MatchString(text) {
		return errors.New("it holds what looks like a password, a key or a token")
	}
	for _, m := range setting.FindAllStringSubmatch(text, -1) {
		if IsSecretName(m[1]) {
			return fmt.Errorf("its %s may be a secret", m[1])
		}
	}
	return nil
}
