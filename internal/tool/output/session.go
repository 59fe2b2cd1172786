package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tare/internal/record"
)

// This file reads a terminal session or a script's log. A command line ends the run
// above it, and describes what follows. Within that, each reader knows its own first and last lines.

// A turn is some commands, and what was printed before the next.
type turn struct {
	commands []command
	// first is the number of results that came before it.
	first int
	// forAll is set where the one command describes every result.
	forAll bool
}

// readSession reads a log in one format.
func (r *Results) readSession(text string, f Format) {
	if f.Program == nil {
		r.readTurn(text, f, nil)
		return
	}
	var commands []command
	start, at, turns := 0, 0, 0
	for at < len(text) && r.Fatal == nil {
		line, length := continuedLine(text[at:])
		if found := f.Program.commandsIn(line); len(found) > 0 {
			if r.readTurn(text[start:at], f, commands) {
				commands = nil
			}
			commands, start, turns = append(commands, found...), at+length, turns+len(found)
		} else if isWait(line) {
			await(commands)
		}
		if turns > MaxResults {
			r.Fatal = fmt.Errorf("more command lines than the limit of %d in one file", MaxResults)
		}
		at += length
	}
	r.readTurn(text[start:], f, commands)
}

// continuedLine joins the first line of text with those that a backslash continues it on.
func continuedLine(text string) (line string, length int) {
	for next := range strings.Lines(text) {
		length += len(next)
		if !strings.HasSuffix(next, "\\\n") || length > MaxLine {
			break
		}
	}
	return strings.ReplaceAll(text[:length], "\\\n", " "), length
}

// readTurn reads what some commands printed, and reports whether that held any run.
func (r *Results) readTurn(text string, f Format, commands []command) bool {
	measurements, refusals := len(r.Measurements), len(r.Refusals)
	r.endsMidLine = strings.TrimRight(text, "\r\n") == text
	read := func(commands []command, forAll bool) (runs int) {
		r.Measurements, r.Refusals = r.Measurements[:measurements], r.Refusals[:refusals]
		r.turn = turn{commands: commands, first: r.Len(), forAll: forAll}
		f.Read(text, r)
		return r.Len() - measurements - refusals
	}
	if text == "" {
		return false
	}
	runs := read(commands, len(commands) == 1 && (commands[0].loops > 0 || f.Program.ManyResults))
	if runs == 0 {
		return false
	}
	atOnce := startedAtOnce(commands, runs)
	// Several commands describe the runs in order only where each gave one, and waited for the one before.
	if len(commands) > 1 && (atOnce != nil || runs != len(commands) || f.Program.ManyResults) {
		switch last := commands[len(commands)-1:]; {
		case areAlike(commands), runs == 1 && atOnce == nil:
			read(last, true)
		default:
			read(nil, false)
			r.doubtFrom(measurements, "unmatched-command", "the file has several different command lines, and "+
				"does not show which result is whose, so different loads may have been taken as repeats; "+
				"put each command directly above its output")
		}
	}
	r.turn = turn{}
	if atOnce != nil && (f.Program.ManyResults ||
		runs < len(commands) && slices.ContainsFunc(commands, command.printsElsewhere)) {
		r.doubtFrom(measurements, "concurrent-jobs", sharedMessage)
	} else {
		r.joinConcurrent(measurements, refusals, atOnce)
	}
	return true
}

// startedAtOnce counts the processes in each group that the shell ran side by side. It is nil where each ran alone.
func startedAtOnce(commands []command, runs int) []int {
	if len(commands) == 1 && commands[0].sideBySide && runs > 1 {
		return []int{runs}
	}
	var groups []int
	for i := range commands {
		if i == 0 || !commands[i-1].background {
			groups = append(groups, 0)
		}
		groups[len(groups)-1]++
	}
	if len(groups) == len(commands) {
		return nil
	}
	return groups
}

func areAlike(commands []command) bool {
	return !slices.ContainsFunc(commands, func(c command) bool {
		first := commands[0].traits
		return !maps.Equal(c.traits.Load, first.Load) || !maps.Equal(c.traits.Setup, first.Setup)
	})
}

func (r *Results) doubtFrom(first int, code, message string) {
	for i := first; i < len(r.Measurements); i++ {
		r.Measurements[i].AddDoubt(code, "%s", message)
	}
}

// command gives the command of the run that will be added or refused next, or nil.
func (r *Results) command() *command {
	i := r.Len() - r.turn.first
	if r.turn.forAll {
		i = 0
	}
	if i >= len(r.turn.commands) {
		return nil
	}
	return &r.turn.commands[i]
}

// Arguments gives the pasted command line of the run that will be added or refused next, if there is one.
func (r *Results) Arguments() (args []string, pasted bool) {
	if c := r.command(); c != nil {
		return c.args, true
	}
	return nil, false
}

// describe adds what the command shows and the output does not.
func (c *command) describe(m *Measurement) {
	add := func(traits map[string]string, set func(name, value string), known map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(traits)) {
			_, isParam := m.Params[name]
			switch value := traits[name]; {
			case isParam || known[name] != "":
			case !strings.Contains(value, "$"):
				set(name, value)
			case c.loops > 0:
				m.AddDoubt("unmatched-command", "a loop sets %s to %s, and the output does not show its value, so "+
					"different loads may have been taken as repeats; give each value a file of its own",
					name, Excerpt(value))
			}
		}
	}
	add(c.traits.Load, m.SetLoad, m.Load)
	add(c.traits.Setup, m.SetSetup, m.Setup)
}

// TraitsOf gives what some options show of a run's load and of its set-up.
func TraitsOf(o Options, load, setup []Setting) record.Traits {
	return record.Traits{Load: o.Traits(load...), Setup: o.Traits(setup...)}
}
