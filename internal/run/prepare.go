package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tare/internal/agent"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A job is a workload and the cells in which it can run.
type job struct {
	plan.Workload
	cells []*cell
}

// prepareCells readies every cell before any load. It first finds all that is
// missing, which is quick, and only then starts servers and lays out files.
func (e *experiment) prepareCells(ctx context.Context) error {
	for _, w := range e.plan.Workloads {
		j := &job{Workload: w}
		for _, place := range w.Cells {
			if s := e.subject(place.Subject); s != nil {
				c := &cell{Cell: place, job: j, subject: s, instances: map[workload.Site]workload.Instance{}}
				j.cells, s.cells = append(j.cells, c), append(s.cells, c)
			}
		}
		e.jobs = append(e.jobs, j)
	}
	for _, step := range []func(context.Context, *cell) error{e.inspect, e.startCell} {
		if err := e.sift(ctx, step); err != nil {
			return err
		}
	}
	if len(e.jobs) == 0 && len(e.plan.Checks) == 0 {
		return fmt.Errorf("nothing can be measured here: %s", e.skips[len(e.skips)-1].Reason)
	}
	return nil
}

// A pathRefused is an Unsupported error that concerns a path and not a workload.
type pathRefused struct{ error }

func (p pathRefused) Unwrap() error { return p.error }

// sift applies a step to every cell, subjects side by side. A cell that is
// unsupported is skipped, unless the user named what it lacks.
func (e *experiment) sift(ctx context.Context, step func(context.Context, *cell) error) error {
	err := each(e.subjects, func(_ int, s *subject) error {
		for _, c := range s.cells {
			if c.lack != nil {
				continue
			}
			switch err := step(ctx, c); {
			case err == nil:
			case errors.Is(err, errors.ErrUnsupported) && !c.demands(err):
				c.lack = err
			default:
				return fmt.Errorf("%s on %s: %w", c.job.ID, c.Cell, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, j := range e.jobs {
		j.keepPairsWhole()
		var last error
		j.cells = slices.DeleteFunc(j.cells, func(c *cell) bool {
			if c.lack != nil {
				e.skip(c.skip())
				last = c.lack
			}
			return c.lack != nil
		})
		if len(j.cells) == 0 && j.Named && last != nil {
			return fmt.Errorf("%s: %w", j.ID, last)
		}
	}
	e.jobs = slices.DeleteFunc(e.jobs, func(j *job) bool { return len(j.cells) == 0 })
	return nil
}

// keepPairsWhole skips both of a calibration's pair where either cannot run.
func (j *job) keepPairsWhole() {
	for _, c := range j.cells {
		for _, other := range j.cells {
			if j.Peer != "" && other.Path == c.Path && other.lack == nil {
				other.lack = c.lack
			}
		}
	}
}

// demands reports whether the user named what this error says is unsupported.
func (c *cell) demands(lack error) bool {
	if _, ofPath := errors.AsType[pathRefused](lack); ofPath {
		return slices.Contains(c.subject.NamedPaths, c.Path)
	}
	return c.job.Named && c.subject.Named
}

func (c *cell) skip() record.Skip {
	skip := record.Skip{Subject: c.Subject, Path: c.Path, Reason: c.lack.Error()}
	if _, ofPath := errors.AsType[pathRefused](c.lack); !ofPath {
		skip.Workload, skip.Kind = c.job.ID, c.job.Kind
	}
	if c.job.Peer != "" {
		skip.Subject = ""
		if len(c.job.Cells) == 2 && skip.Workload != "" {
			skip.Path = vocab.NoPath // It has no other.
		}
	}
	return skip
}

func (e *experiment) inspect(ctx context.Context, c *cell) error {
	site, err := e.site(ctx, c.subject, c.Path, c.job.Profile.Needs, 1)
	if err != nil && c.Path != vocab.NoPath && site.Group == nil {
		return pathRefused{err}
	}
	if err != nil {
		return err
	}
	return findPrograms(ctx, site, c.needs().Programs)
}

func findPrograms(ctx context.Context, site workload.Site, programs []target.Program) error {
	var missing []error
	named := map[string]bool{} // packages; one message serves all their programs
	for _, program := range programs {
		if program.Package != "" && named[program.Package] {
			continue
		}
		ends := endpoints(site)
		if site.Group != nil && program.Only != "" {
			ends = []*target.Endpoint{map[target.Role]*target.Endpoint{
				target.ClientRole: site.Group.Client(), target.ServerRole: site.Group.Server(),
			}[program.Only]}
		}
		for _, at := range ends {
			_, err := agent.LookPath.Call(ctx, at.Conn, program.Name)
			if errors.Is(err, errors.ErrUnsupported) {
				missing, named[program.Package] = append(missing, notInstalled(program, site.Remote)), true
				break
			}
			if err != nil {
				return fmt.Errorf("look for %s: %w", program.Name, err)
			}
		}
	}
	return errors.Join(missing...)
}

func notInstalled(program target.Program, remote bool) error {
	remedy := ""
	if program.Package != "" {
		remedy = ": install the package " + program.Package
	}
	if remote {
		remedy += " (on a cluster, give image= an image that has it, such as the one from `make image`)"
	}
	return target.Unsupported("%s is not installed%s", program.Name, remedy)
}

func (e *experiment) startCell(ctx context.Context, c *cell) error {
	_, _, err := e.instance(ctx, c, 1)
	return err
}
