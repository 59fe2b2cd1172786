package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

var (
	// withOutput matches a block of commands and the block of output that follows it.
	withOutput = regexp.MustCompile("```sh\n([^`]*)```[^`#]*```text\n([^`]*)```")
	// namesAContext matches each cluster that a command names.
	namesAContext = regexp.MustCompile(`(?:--context |context=)(\w+)`)
	// onlyPlanned matches a command that the tests do not run. It names a host, folder, image or class that only the
	// reader has, would disturb other tests on a shared cluster, or is a whole study, which TestStudies runs.
	onlyPlanned = regexp.MustCompile(`ssh,|url=|switch=|dir=|image=|-class=|-selector=|in-cluster|--namespace` +
		`|\.ya?ml|[|;>$]|--allow \S*(disruptive|cluster-wide)|--dry-run|--like|--resume|--require|^tare run [a-z]`)
)

// shell prepares a script in which "tare" is the program under test, with these flags after those of a measurement.
func shell(t *testing.T, script, flags string) *command {
	t.Helper()
	if strings.Contains(script, "ssbd=on") {
		testenv.SSBD(t)
	}
	const prelude = `set -e
sudo() { "$@"; }
tare() { case $1 in run | calibrate) "$0" "$@" %s ;; *) "$0" "$@" ;; esac; }
`
	c := prepare(t)
	c.Args = []string{"sh", "-c", fmt.Sprintf(prelude, flags) + script, c.Path}
	c.Path = testenv.Program(t, "sh")
	examples := filepath.Join(testenv.ModuleRoot(t), "examples")
	if err := os.Symlink(examples, filepath.Join(c.Dir, "examples")); err != nil {
		t.Fatal(err)
	}
	return c
}

// docsCommands returns the commands of the docs that the tests can run, either for clusters or for the lab.
func docsCommands(t *testing.T, forClusters bool) []string {
	t.Helper()
	line := regexp.MustCompile(`(?m)^(sudo )?tare (run|calibrate|doctor)( [^#\n]*|$)`)
	found := map[string]bool{}
	for path, text := range manual(t) {
		if filepath.Base(path) == "guides.md" && !forClusters {
			text = withOutput.ReplaceAllString(text, "") // TestLabExamplesOfTheDocsPrintWhatTheyShow runs these.
		}
		for _, command := range line.FindAllString(strings.ReplaceAll(text, "\\\n", ""), -1) {
			if !onlyPlanned.MatchString(command) && namesAContext.MatchString(command) == forClusters {
				found[strings.Join(strings.Fields(command), " ")] = true
			}
		}
	}
	if len(found) < 5 {
		t.Fatalf("only these commands were found: %v", found)
	}
	return slices.Sorted(maps.Keys(found))
}

// runDocsCommand runs a command for one round. If it measures, each trial must work and no result may be missing.
func runDocsCommand(t *testing.T, command, kubeconfig string) {
	t.Helper()
	c := shell(t, command, "--rounds 1 --yes --format json")
	c.Env = append(c.Env, "KUBECONFIG="+kubeconfig)
	c.start().wait().exits(0)
	if strings.HasPrefix(command, "tare doctor") {
		c.prints("yes ")
	} else if r := everyTrialWorked(c); len(r.Results) == 0 || len(r.Missing) > 0 {
		t.Errorf("%d results, and %+v are missing: %s", len(r.Results), r.Missing, c)
	}
}

func TestLabCommandsOfTheDocsWork(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	needTools(t, "iperf3", "sockperf", "fio", "wrk", "dnsperf", "dnsmasq", "haproxy", "redis-server", "nginx", "vsftpd",
		"sshd", "/usr/lib/cni/bridge")
	for i, command := range docsCommands(t, false) {
		t.Run(fmt.Sprint(i), func(t *testing.T) { runDocsCommand(t, command, os.DevNull) })
	}
}

// The contexts that a command makes up become names of the two test clusters.
func TestClusterCommandsOfTheDocsWork(t *testing.T) {
	t.Parallel()
	clusters := []testcluster.Cluster{testcluster.First(t), testcluster.Second(t)}
	for i, command := range docsCommands(t, true) {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			renamed := kubeconfigCopy(t, clusters[0])
			var names []string
			for _, match := range namesAContext.FindAllStringSubmatch(command, -1) {
				names = append(names, match[1])
			}
			for n, name := range slices.Compact(names) {
				renamed.Kubectl(t, "config", "rename-context", clusters[n].Context, name)
			}
			runDocsCommand(t, command, renamed.Kubeconfig)
		})
	}
}

// The README and the guides show commands with their output. Those for the lab are run as they are written.
func TestLabExamplesOfTheDocsPrintWhatTheyShow(t *testing.T) {
	t.Parallel()
	notForTheLab := regexp.MustCompile(`--context|kubernetes|ssh,`)
	inlineCode := regexp.MustCompile("(?m)(^|[ (])`[^`\n]+`")
	fromAClone := strings.NewReplacer("go run ./cmd/tare", "tare", "\nmake ", "\n# make ")
	for page, least := range map[string]int{"README.md": 1, "docs/guides.md": 4} {
		text := inlineCode.ReplaceAllString(readFile(t, filepath.Join(testenv.ModuleRoot(t), page)), " ")
		examples := withOutput.FindAllStringSubmatch(text, -1)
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
	c := shell(t, script, "--rounds 2 --full")
	printed := c.start().wait().stdout.String()

	// Whether a gate trips after two rounds depends on the machine, but the exit code must agree with the words.
	if strings.Contains(printed, "The gate tripped") && strings.Contains(script, "--fail-on") {
		c.exits(3)
	} else {
		c.exits(0)
	}
	if strings.Contains(script, "--fail-on") {
		c.prints("The gate ")
	}
	// The answer, numbers and warnings vary. The headings, and the name that starts each row of a table, do not.
	_, shown, _ = strings.Cut(shown, "\n\n")
	shown, _, _ = strings.Cut(shown, "\nWarnings\n")
	names := regexp.MustCompile(`(?m)^([A-Za-z][^\[\n]*[^\[\s])|^(  [a-z]\S*(?: \S+)?)  `)
	for _, m := range names.FindAllStringSubmatch(shown, -1) {
		if name := m[1] + m[2]; !strings.Contains("\n"+printed, "\n"+name) {
			t.Errorf("no line starts with %q: %s", name, c)
		}
	}
}
