package workload

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"tare/internal/param"
)

// A Template is text in which $NAME or ${NAME} stands for a secret from tare's environment, and $$ for a dollar
// sign. Without braces a name is in capitals, so that a query's $filter stays as it is. Only the template is saved.
type Template string

var secretReference = regexp.MustCompile(`\$(?:\$|[A-Z_][A-Z0-9_]*\b|\{[A-Za-z_]\w*\})`)

// Secrets names the variables that it takes.
func (t Template) Secrets() (names []string) {
	for _, reference := range secretReference.FindAllString(string(t), -1) {
		if reference != "$$" {
			names = append(names, strings.Trim(reference, "${}"))
		}
	}
	return names
}

// IsOneSecret reports whether it is a variable and nothing else.
func (t Template) IsOneSecret() bool {
	return len(t.Secrets()) == 1 && secretReference.FindString(string(t)) == string(t)
}

// Fill returns the text with each secret in place, as escape writes it. It also returns the secrets.
// The line break that ends a secret which came from a file is no part of it.
func (t Template) Fill(escape func(string) string) (text string, secrets []string, err error) {
	text = secretReference.ReplaceAllStringFunc(string(t), func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		name := strings.Trim(reference, "${}")
		secret := strings.TrimRight(os.Getenv(name), "\r\n")
		if secret == "" {
			err = errors.Join(err, fmt.Errorf("the secret %s is not set in tare's environment", name))
		}
		secrets = append(secrets, secret)
		return escape(secret)
	})
	return text, secrets, err
}

// CheckNotSecret refuses a value that is written out under a name that usually holds a secret.
func CheckNotSecret(what, name, separator string, value Template) error {
	if !param.IsSecretName(name) || len(value.Secrets()) > 0 {
		return nil
	}
	return fmt.Errorf("%s %s looks like a secret, and would be saved with the run; "+
		"take it from tare's environment, in single quotes: '%[2]s%s$NAME'", what, name, separator)
}
