package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/summary"
)

// labelKey allows what every format can hold as a name.
var labelKey = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,62}$`)

const longestLabel = 1000

func parseLabels(given []string) (map[string]string, error) {
	labels, alike := map[string]string{}, map[string]string{}
	var errs []error
	for _, text := range given {
		key, value, hasValue := strings.Cut(text, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		inPrometheus := summary.PrometheusName(key)
		var err error
		switch {
		case !hasValue || !labelKey.MatchString(key):
			err = errors.New(
				"want KEY=VALUE, with a key of up to 63 letters, digits, _, . and - that starts with a letter")
		case value == "" || len(value) > longestLabel:
			err = fmt.Errorf("want a value of 1 to %d bytes", longestLabel)
		case alike[inPrometheus] != "":
			err = fmt.Errorf("%s is given already", alike[inPrometheus])
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--label %q: %w", key, err))
		}
		labels[key], alike[inPrometheus] = value, key
	}
	return labels, errors.Join(errs...)
}
