package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tare/internal/testenv"
)

// manual returns each page's text by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	root := testenv.ModuleRoot(t)
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	pages := map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		pages[path] = readFile(t, path)
	}
	return pages
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation := regexp.MustCompile(`[^\w\- ]`)
	pages := manual(t)
	for path, text := range pages {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			hasAnchor := slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			})
			if _, err := os.Stat(target); err != nil || m[2] != "" && !hasAnchor {
				t.Errorf("%s: dead link %s", filepath.Base(path), m[0])
			}
		}
	}
}

// Each `tare run` in the docs must be a valid plan, but for the clusters, hosts
// and files that it makes up.
func TestRunsInTheDocsAreValid(t *testing.T) {
	t.Parallel()
	command := regexp.MustCompile(`(?m)^tare run\b[^#\n]*`)
	madeUp := regexp.MustCompile(`no such file|kubeconfig|context "[^"]*"|in-cluster`)
	found := 0
	for path, text := range manual(t) {
		for _, line := range command.FindAllString(strings.ReplaceAll(text, "\\\n", ""), -1) {
			found++
			if strings.ContainsAny(line, "|;>") || strings.Contains(line, "ssh,") {
				continue // It would run something else, or call a host.
			}
			cmd := exec.Command("sh", "-c", `"$0"`+strings.TrimPrefix(line, "tare")+" --dry-run", testenv.Binary(t))
			cmd.Dir, cmd.Env = testenv.ModuleRoot(t), append(os.Environ(), "KUBECONFIG="+os.DevNull,
				"KUBERNETES_SERVICE_HOST=")
			out, err := cmd.CombinedOutput()
			for complaint := range strings.Lines(string(out)) {
				if err != nil && strings.HasPrefix(complaint, "tare: ") && !madeUp.MatchString(complaint) {
					t.Errorf("%s: %s\n%s", filepath.Base(path), line, complaint)
				}
			}
		}
	}
	if found < 20 {
		t.Errorf("only %d commands were found", found)
	}
}

// shortened makes the docs' commands run the tare under test, for two rounds.
const shortened = `set -e
tare() { if [ "$1" = run ]; then "$0" "$@" --rounds 2; else "$0" "$@"; fi; }
`

// The README and the guides show commands with their output. Those for the lab are run as they are written.
func TestLabExamplesOfTheDocsPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	example := regexp.MustCompile("```sh\n([^`]*)```[^`#]*```text\n([^`]*)```")
	notForTheLab := regexp.MustCompile(`--context|kubernetes|ssh,`)
	fromAClone := strings.NewReplacer("go run ./cmd/tare", "tare", "\nmake ", "\n# make ")
	for page, least := range map[string]int{"README.md": 1, "docs/guides.md": 4} {
		examples := example.FindAllStringSubmatch(readFile(t, filepath.Join(testenv.ModuleRoot(t), page)), -1)
		examples = slices.DeleteFunc(examples, func(m []string) bool { return notForTheLab.MatchString(m[1]) })
		if len(examples) < least {
			t.Errorf("%s has %d examples for the lab with their output, want %d or more", page, len(examples), least)
		}
		for _, m := range examples {
			t.Run(filepath.Base(page), func(t *testing.T) { runExample(t, fromAClone.Replace(m[1]), m[2]) })
		}
	}
}

func runExample(t *testing.T, script, shown string) {
	needLab(t)
	testenv.Root(t) // The output that is shown has subjects that need root.
	if strings.Contains(script, "ssbd=on") {
		testenv.SSBD(t)
	}
	c := prepare(t)
	c.Args = []string{"sh", "-c", shortened + script, c.Path}
	c.Path = testenv.Program(t, "sh")
	printed := c.start().wait().stdout.String()

	// Whether a gate trips after two rounds depends on the machine, but the exit code must agree with the words.
	const tripped = "The gate tripped"
	if strings.Contains(printed, tripped) && strings.Contains(script, "--fail-on") {
		c.exits(3)
	} else {
		c.exits(0)
	}
	if strings.Contains(script, "--fail-on") {
		c.prints("The gate ")
	}
	// Numbers and warnings vary. The headings, and the name that starts each row of a table, do not.
	shown, _, _ = strings.Cut(shown, tripped)
	shown, _, _ = strings.Cut(shown, "\nWarnings\n")
	names := regexp.MustCompile(`(?m)^([A-Za-z][^\[\n]*[^\[\s])|^(  [a-z]\S*(?: \S+)?)  `)
	for _, m := range names.FindAllStringSubmatch(shown, -1) {
		if name := m[1] + m[2]; !strings.Contains("\n"+printed, "\n"+name) {
			t.Errorf("no line starts with %q: %s", name, c)
		}
	}
}
