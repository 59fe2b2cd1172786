package output

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
)

// This file finds a tool's command lines among its output.

// A Program says how a tool's command lines are known, and what they show.
type Program struct {
	// Names are what the program is called, without a folder.
	Names []string
	// Describe gives what the arguments show of a run. It is false for those that start none, as a server's.
	Describe func(args []string) (record.Traits, bool)
	// ManyResults is set where one command gives a result for each of its jobs or tests.
	ManyResults bool
}

// A command is one start of a program.
type command struct {
	args   []string
	traits record.Traits
	// background is set where the shell went on to the next command without waiting for it.
	background bool
	// loops is how many loops of the shell are around it.
	loops int
	// sideBySide is set where it is the whole of a loop that does not wait for it.
	sideBySide bool
}

var (
	// prompt matches those of sh, zsh, PowerShell and set -x.
	prompt   = regexp.MustCompile(`^(?:(?:\(\S+\) |PS )?(?:\[[^\]]*\]|\S*(?: ~\S*)?) ?[$#%>❯][ \w./]|\++ |➜ )`)
	waitLine = regexp.MustCompile(`^(?:\S*[$#+] )? *wait\b`)
	// launchers are the words that start a command line which runs another program.
	launchers = []string{
		"sudo", "time", "timeout", "env", "nohup", "taskset", "numactl", "nsenter", "ip", "ssh", "kubectl", "k", "oc",
		"docker", "podman", "for", "do",
	}
	// spaceOperators makes a word of each of the shell's operators, and drops its quotes.
	spaceOperators = strings.NewReplacer("2>&1", " ", "&>", " >", "&&", " && ", "||", " || ", ";", " ; ", "&", " & ",
		"|", " | ", `"`, "", "'", "")
)

// isCommandLine tells one from prose that mentions the program.
func (p *Program) isCommandLine(line string) bool {
	first, _, _ := strings.Cut(line, " ")
	return !strings.HasPrefix(line, `"`) && (p.isNamed(first) || slices.Contains(launchers, first) ||
		strings.HasSuffix(line, "&") || strings.ContainsAny(line, "$#%>❯+➜") && prompt.MatchString(line))
}

// commandsIn finds the program's commands in one line.
func (p *Program) commandsIn(line string) []command {
	if len(line) > MaxLine || !Mentions(p.Names...)(line) {
		return nil
	}
	if line = strings.Trim(line, "` \t\r\n"); !p.isCommandLine(line) {
		return nil
	}
	words := strings.Fields(spaceOperators.Replace(line))
	var found []command
	loops := 0
	for len(words) > 0 {
		end := slices.IndexFunc(words, isOperator)
		if end < 0 {
			end = len(words)
		}
		switch words[0] {
		case "do":
			loops++
		case "done":
			loops--
		case "wait":
			await(found)
		}
		rest := words[min(end+1, len(words)):]
		if c, ok := p.commandOf(words[:end]); ok {
			c.loops, c.background = loops, isBackground(words[end:])
			c.sideBySide = c.background && loops == 1 && slices.Contains(rest[:min(len(rest), 1)], "done")
			found = append(found, c)
		}
		words = rest
	}
	return found
}

func isOperator(word string) bool { return slices.Contains([]string{";", "&", "|", "&&", "||"}, word) }

// isBackground looks at what follows a command: its pipeline ends in &.
func isBackground(after []string) bool {
	i := slices.IndexFunc(after, func(word string) bool { return isOperator(word) && word != "|" })
	return i >= 0 && after[i] == "&"
}

// await notes that the shell waited after the last of the commands.
func await(commands []command) {
	if n := len(commands); n > 0 {
		commands[n-1].background = false
	}
}

func isWait(line string) bool { return strings.Contains(line, "wait") && waitLine.MatchString(line) }

// printsElsewhere reports whether the output may have gone to a file.
func (c command) printsElsewhere() bool {
	return slices.Contains(c.args, "--logfile") ||
		slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, ">") })
}

func (p *Program) isNamed(word string) bool {
	if !Mentions(p.Names...)(word) {
		return false
	}
	word = word[strings.LastIndexAny(word, `$#>\`)+1:] // A prompt may touch it.
	return slices.Contains(p.Names, strings.TrimSuffix(path.Base(word), ".exe"))
}

// commandOf takes the last mention of the program before an option, since a pod or an image may have its name too.
func (p *Program) commandOf(words []string) (command, bool) {
	start := slices.IndexFunc(words, p.isNamed)
	for i := max(start, 0); i+1 < len(words); i++ {
		if p.isNamed(words[i]) && strings.HasPrefix(words[i+1], "-") && words[i+1] != "--" || words[i] == "--" &&
			p.isNamed(words[i+1]) {
			start = i
		}
	}
	if start < 0 {
		return command{}, false
	}
	if words[start] == "--" {
		start++
	}
	traits, ok := p.Describe(words[start+1:])
	return command{args: words[start+1:], traits: traits}, ok
}
