package dns

import (
	"strings"
	"testing"

	"tare/internal/target"
)

func TestUsedBetweenTwoReadings(t *testing.T) {
	type readings = map[string]target.DNSUsage
	before := readings{"a": {CPU: 10, Queries: 100}, "b": {CPU: 20, Queries: 200}}
	grown := readings{"a": {CPU: 15, Queries: 400}, "b": {CPU: 22, Queries: 450}}
	if used, err := usedBetween(before, grown, 500); err != nil || used != (target.DNSUsage{CPU: 7, Queries: 550}) {
		t.Errorf("got %+v, %v", used, err)
	}
	for _, c := range []struct {
		after readings
		want  string
	}{
		{before, "a cache on the node"},
		{readings{"a": grown["a"]}, "changed"},
		{readings{"a": grown["a"], "c": grown["b"]}, "changed"},
		{readings{"a": grown["a"], "b": {CPU: 1, Queries: 900}}, "restarted"},
	} {
		if _, err := usedBetween(before, c.after, 500); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v gives %v, want %q", c.after, err, c.want)
		}
	}
}
