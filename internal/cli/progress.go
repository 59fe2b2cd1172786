package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"tare/internal/report"
	"tare/internal/run/schedule"
)

// plainInterval spaces the lines that stand in for the bar.
const plainInterval = 10 * time.Second

// progress shows a bar on a terminal and plain lines elsewhere. It draws only
// when told, which is between trials, so it takes no CPU from one.
type progress struct {
	mu       sync.Mutex
	w        io.Writer
	bar      bool
	drawn    bool
	nextLine time.Duration
}

func newProgress(w io.Writer) *progress { return &progress{w: w, bar: takesEscapeCodes(w)} }

func (p *progress) log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.w, report.Clean(line))
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progress) erase() {
	if p.drawn {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.drawn = false
	}
}

func (p *progress) update(now schedule.Progress) {
	p.mu.Lock()
	defer p.mu.Unlock()
	bound := "at most"
	if now.Exact {
		bound = "about"
	}
	status := fmt.Sprintf("%s %v left, round %d of %s",
		bound, now.Left.Round(time.Second), now.Round, report.Clean(now.Job))
	if !p.bar {
		if now.Elapsed >= p.nextLine {
			fmt.Fprintf(p.w, "%v: %s\n", now.Elapsed.Round(time.Second), status)
			p.nextLine = now.Elapsed + plainInterval
		}
		return
	}
	const cells = 24
	done := min(max(int(cells*now.Elapsed/max(now.Elapsed+now.Left, 1)), 0), cells)
	line := strings.Repeat("█", done) + strings.Repeat("░", cells-done) + " " + status
	file, _ := terminal(p.w)
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
		line = report.Truncate(line, width-1)
	}
	fmt.Fprintf(p.w, "\r%s\x1b[K", line)
	p.drawn = true
}
