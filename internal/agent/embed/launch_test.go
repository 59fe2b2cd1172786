package embed

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"tare/internal/testenv"
)

func TestCommand(t *testing.T) {
	testenv.Linux(t)
	whole := newBinary([]byte("#!/bin/sh\necho \"ran with $*\"\n"), "test")
	damaged := whole
	damaged.Data = []byte(strings.Replace(string(whole.Data), "ran", "RAN", 1))
	for _, shell := range []string{"sh", "busybox"} {
		for _, c := range []struct {
			name, want string
			binary     Binary
		}{{"whole", "ran with agent two words", whole}, {"damaged", "the agent arrived damaged", damaged}} {
			t.Run(shell+"/"+c.name, func(t *testing.T) {
				args := c.binary.Command("agent", "two words")
				if shell == "sh" {
					args = args[1:]
				}
				dir := t.TempDir()
				cmd := exec.CommandContext(t.Context(), testenv.Program(t, shell), args...)
				cmd.Env = append(os.Environ(), "TMPDIR="+dir)
				stdin, err := cmd.StdinPipe()
				if err != nil {
					t.Fatal(err)
				}
				c.binary.Send(stdin)
				out, err := cmd.CombinedOutput()
				if !strings.Contains(string(out), c.want) || (err == nil) != (c.name == "whole") {
					t.Errorf("got %q, %v; want %q", out, err, c.want)
				}
				if left, _ := os.ReadDir(dir); len(left) > 0 {
					t.Errorf("left %v behind", left)
				}
			})
		}
	}
}

func TestCommandSurvivesAnyLoginShell(t *testing.T) {
	if script := (Binary{}).Command()[2]; strings.ContainsAny(script, "'\\!\n") {
		t.Errorf("the script holds a character that some shell changes within single quotes: %s", script)
	}
}
