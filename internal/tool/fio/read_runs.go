package fio

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"tare/internal/tool/output"
)

// This file finds where a run begins and ends in fio's normal output, of which people paste any part.

var (
	startingPattern = regexp.MustCompile(`^Starting (\d+) (?:thread|process)\w*(?: and (\d+) process\w*)?$`)
	// hostPattern is what --client puts before a machine's messages.
	hostPattern = regexp.MustCompile(`^<[^<> ]+>(?: |$)`)
)

// sumOfClients is the name under which --client adds up its machines.
const sumOfClients = "All clients"

// A heading is the first line of a job's figures.
type heading struct {
	name, group, pid, failure string
	copies                    float64
	printed                   time.Time
}

func parseHeading(line string) (heading, bool) {
	m := headingPattern.FindStringSubmatch(line)
	if m == nil {
		return heading{}, false
	}
	h := heading{name: m[1], group: m[2], copies: output.Number(m[3]), pid: m[5]}
	h.printed, _ = time.Parse(time.ANSIC, m[6]) // It stays zero where the date is cut off or translated.
	if m[4] != "0" {
		h.failure = m[4]
	}
	return h, true
}

// A textScanner cuts lines into reports.
type textScanner struct {
	open *textReport
	done []*textReport
	// orphan is set by a summary that no job's figures came before.
	orphan bool
}

func readText(text string, out *output.Results) []Report {
	var s textScanner
	s.next()
	for line := range output.Lines(text) {
		if line[0] == '<' {
			line = strings.TrimSpace(line[len(hostPattern.FindString(line)):])
		}
		if max(len(s.done), len(s.open.Jobs)) > output.MaxResults {
			out.Fatal = output.ErrTooManyResults
			return nil
		}
		if line != "" {
			s.scan(line)
		}
	}
	s.next()
	reports := make([]Report, len(s.done))
	for i, t := range s.done {
		reports[i] = t.report(out.EndsMidLine() && i == len(reports)-1)
	}
	if s.orphan && len(reports) == 0 {
		return []Report{{Failure: errors.New(`there is only the "Run status" summary, which has no IOPS and no ` +
			`latency; paste the job's figures above it too`)}}
	}
	return reports
}

// next ends the open report. One that is a later status of the run before takes its place.
func (s *textScanner) next() {
	switch t, n := s.open, len(s.done); {
	case t == nil || t.started == 0 && len(t.Jobs) == 0:
	case n > 0 && t.continues(s.done[n-1]):
		earlier := s.done[n-1]
		t.declared, t.ofGroup = earlier.declared, earlier.ofGroup
		t.started, t.Version = earlier.started, earlier.Version
		t.Failure, s.done[n-1] = cmp.Or(earlier.Failure, t.Failure), t
	default:
		s.done = append(s.done, t)
	}
	s.open = &textReport{
		declared: map[string]ReportedOptions{}, ofGroup: map[string]ReportedOptions{}, hasPID: map[string]bool{},
	}
	s.open.Engine = "fio"
}

func (s *textScanner) scan(line string) {
	switch t := s.open; {
	case strings.HasPrefix(line, "hostname=") && strings.Contains(line, ", be="):
		if len(t.Jobs) > 0 {
			s.next()
		}
		s.open.clients++
	case strings.Contains(line, ": (g="):
		if t.started > 0 && t.clients < 2 || len(t.Jobs) > 0 {
			s.next()
		}
		s.open.declare(declarationPattern.FindStringSubmatch(line))
	case strings.HasPrefix(line, "fio-") && !strings.Contains(line, " "):
		if len(t.Jobs) > 0 {
			s.next()
		}
		s.open.Version = line
	case strings.HasPrefix(line, "Starting ") && startingPattern.MatchString(line):
		if len(t.Jobs) > 0 {
			s.next()
		}
		if m := startingPattern.FindStringSubmatch(line); len(s.open.declared) > 0 || s.open.Version != "" {
			s.open.started += output.Number(m[1]) + output.Number(cmp.Or(m[2], "0"))
		}
	case strings.Contains(line, ": (groupid="):
		s.openJob(line)
	default:
		s.orphan = s.orphan || len(t.Jobs) == 0 && strings.HasPrefix(line, "Run status group")
		t.Failure = cmp.Or(t.Failure, failureIn(line))
		t.read(line)
	}
}

func (s *textScanner) openJob(line string) {
	h, ok := parseHeading(line)
	switch t := s.open; {
	case !ok:
		t.job, t.whole, t.closed = nil, false, false
	case h.name == sumOfClients && t.clients > 1:
		t.job, t.summed = nil, true // The machines' own figures are added, as those say more.
	case h.name == sumOfClients:
		s.next()
		// Without the opening lines, each machine has passed for a run.
		for left := h.copies; len(s.done) > 0 && s.done[len(s.done)-1].copies() <= left; {
			left -= max(1, s.done[len(s.done)-1].copies())
			s.done = s.done[:len(s.done)-1]
		}
		s.open.open(h)
		s.open.summed = true
	default:
		if t.endsBefore(h) {
			clients := t.clients
			s.next()
			s.open.clients = clients
		}
		s.open.open(h)
	}
}

// endsBefore reports whether a job is of another printing than those so far. fio prints
// all the jobs of a run at one moment, each once, and then their summary.
func (t *textReport) endsBefore(h heading) bool {
	if t.clients > 1 {
		return t.summed
	}
	const moment = 2 * time.Second
	later := !t.printed.IsZero() && !h.printed.IsZero() && h.printed.Sub(t.printed).Abs() > moment
	again := t.hasPID[h.pid+" "+h.name] && h.pid != "0" // Jobs that have not begun have no process.
	return len(t.Jobs) > 0 && (t.closed || t.summed || later || again)
}

// continues reports whether t is what --status-interval printed later of the same run. The same
// process ID does not show that, since fio has the same one in every fresh container.
func (t *textReport) continues(earlier *textReport) bool {
	if t.started > 0 || len(t.declared) > 0 || len(earlier.Jobs) == 0 || t.pids[0] != earlier.pids[0] {
		return false
	}
	runtime, _ := t.progress()
	earlierRuntime, _ := earlier.progress()
	unchanged := t.Jobs[0].IO == earlier.Jobs[0].IO
	if t.printed.IsZero() || earlier.printed.IsZero() {
		return unchanged || runtime > 1.1*earlierRuntime
	}
	elapsed := t.printed.Sub(earlier.printed).Seconds()
	if unchanged { // Its first job is over, and others may have gone on.
		return elapsed >= 0 && elapsed < 2 || slices.ContainsFunc(t.Jobs, func(j JobResult) bool {
			return j.group != t.Jobs[0].group
		})
	}
	// A run of its own would have had to start after the other was printed. The dates are whole seconds.
	return runtime > earlierRuntime && elapsed >= 0 && (elapsed <= 1 || elapsed < runtime-min(1, earlierRuntime/2))
}
