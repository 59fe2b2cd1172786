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
	command := regexp.MustCompile(`(?m)^tare run\b[^#\n]*|(?:\| \x60)tare run [^\x60]*\x60 \|$`)
	madeUp := regexp.MustCompile(`no such file|kubeconfig|context "[^"]*"|in-cluster`)
	found := 0
	for path, text := range manual(t) {
		for _, line := range command.FindAllString(strings.ReplaceAll(text, "\\\n", ""), -1) {
			line = strings.Trim(line, "|` ")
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
