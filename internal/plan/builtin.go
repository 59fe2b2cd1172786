package plan

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed builtin/*.yaml
var builtins embed.FS

// Default names the suite that runs when none is given.
const Default = "default"

// Builtins lists the names of the built-in suites.
func Builtins() []string {
	files, _ := fs.Glob(builtins, "builtin/*.yaml") // The pattern is well formed.
	for i, file := range files {
		files[i] = strings.TrimSuffix(strings.TrimPrefix(file, "builtin/"), ".yaml")
	}
	return files
}

// Builtin returns the text of a built-in suite.
func Builtin(name string) (string, bool) {
	text, err := builtins.ReadFile("builtin/" + name + ".yaml")
	return string(text), err == nil
}

// BuiltinTitle returns the title of a built-in suite.
func BuiltinTitle(name string) string {
	text, _ := Builtin(name)
	if title := (source{}).parse(text, new(mistakes)).get("title"); title != nil {
		return title.text
	}
	return ""
}
