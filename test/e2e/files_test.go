package e2e

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"
)

func gzipped(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress:", err)
	}
	return packed.String()
}

func TestDamagedRunFileFailsAComparison(t *testing.T) {
	t.Parallel()
	run := readFile(t, format1(t, "network.jsonl"))
	damaged := strings.Replace(readFile(t, format1(t, "capped.jsonl")), `"round":1`, `"round"1`, 1)
	before, after := folderOf(t, "before", run), folderOf(t, "after", run, damaged)
	tare(t, "compare", before, after, "--fail-on", "worse").exits(2, "1.log:", "damaged line")
}

func TestCompressedRunFileIsTheSameRun(t *testing.T) {
	t.Parallel()
	run := readFile(t, format1(t, "network.jsonl"))
	report := func(input string) string {
		c := prepare(t, "report", "-", "--format", "json")
		c.Stdin = strings.NewReader(input)
		return c.start().wait().exits(0).stdout.String()
	}
	if plain, packed := report(run), report(gzipped(t, run)); packed != plain {
		t.Errorf("compressed, it gives\n%s\nand not\n%s", packed, plain)
	}
	tare(t, "report", folderOf(t, "twice", run, gzipped(t, run))).exits(2, "hold the same run")
}
