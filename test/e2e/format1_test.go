package e2e

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"tare/internal/record"
	"tare/internal/testenv"
)

// The files in testdata/format1 were made for format 1, and never change.
func format1(t *testing.T, name string) string {
	t.Helper()
	return filepath.Join(testenv.ModuleRoot(t), "test", "e2e", "testdata", "format1", name)
}

// holds reports whether have has all that want has. Later releases may add
// fields and entries, but lose none.
func holds(have, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, _ := have.(map[string]any)
		for key, value := range want {
			if !holds(object[key], value) {
				return false
			}
		}
		return true
	case []any:
		list, _ := have.([]any)
		for _, value := range want {
			if !slices.ContainsFunc(list, func(item any) bool { return holds(item, value) }) {
				return false
			}
		}
		return true
	case float64:
		number, ok := have.(float64)
		return ok && math.Abs(number-want) <= 1e-9*math.Abs(want)
	}
	return reflect.DeepEqual(have, want)
}

func decoded(t *testing.T, data []byte) (v any) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestFormat1RunFileOpensWhole(t *testing.T) {
	data, err := os.ReadFile(format1(t, "run.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for text := range bytes.Lines(data) {
		var line record.Line
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		if again, _ := json.Marshal(line); !holds(decoded(t, again), decoded(t, text)) {
			t.Errorf("part of this line is lost: %s", text)
		}
	}
	want, err := os.ReadFile(format1(t, "summary.json"))
	if err != nil {
		t.Fatal(err)
	}
	if c := tare(t, "report", "--format", "json", format1(t, "run.jsonl")).exits(0); !holds(decoded(t, []byte(c.stdout.String())), decoded(t, want)) {
		t.Errorf("the summary lacks part of summary.json: %s", c)
	}
}

func TestFormat1SuiteStillPlans(t *testing.T) {
	tare(t, "run", format1(t, "suite.yaml"), "--dry-run").exits(0).prints("tcp-stream,streams=4", "jumbo/service", "Checks: mtu")
	tare(t, "run", format1(t, "suite.yaml"), "--dry-run", "--profile", "long").exits(0).prints("for 20 rounds")
}
