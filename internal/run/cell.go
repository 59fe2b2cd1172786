package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/workload"
)

// closeTimeout bounds the closing of an instance while the run goes on.
const closeTimeout = time.Minute

// A job is a workload and the cells in which it can run.
type job struct {
	plan.Workload
	cells []*cell
	// hasGrown is set once its slice is no longer the plan's.
	hasGrown bool
	// firstRound is that in which its slice is fitted to its requests.
	// isFitted is set where an earlier sitting did that.
	firstRound int
	isFitted   bool
}

// keepOnly rests all other cells, and returns the indexes of these.
func (j *job) keepOnly(needed []record.Cell) []int {
	var indexes []int
	for i, c := range j.cells {
		if c.rests = !slices.Contains(needed, c.Cell); !c.rests {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// A cell is one workload on one subject and path.
type cell struct {
	record.Cell
	job     *job
	subject *subject
	// unsupported says why the cell is skipped.
	unsupported error
	// instances has one entry for each group of endpoints that has had its turn.
	instances      []*instance
	failures       int // in a row
	givenUp, rests bool
	// starts counts the instances. startCost is the time that it takes to replace
	// them, and loaded how long the cell's trials have taken since that was done.
	starts            int
	startCost, loaded time.Duration
}

func (c *cell) goesOn() bool { return c.unsupported == nil && !c.givenUp && !c.rests }

// hasServer reports whether its instances hold real servers, which outlive the probes' workers.
func (c *cell) hasServer() bool { return c.job.Description.PortsOn(c.subject.Description, c.Path) > 0 }

// An instance is a workload that has been started, and where.
type instance struct {
	workload.Instance
	site   workload.Site
	number int // counts from 1 in its cell
}

func (c *cell) siteRequest() siteRequest { return requestSite(c.Path, c.job.Description.Needs) }

// wrap puts the cell's name before an error.
func (c *cell) wrap(err error) error { return fmt.Errorf("%s on %s: %w", c.job.ID, c.Cell, err) }

// instanceAt returns the workload at a site, and starts it if that is new.
func (c *cell) instanceAt(ctx context.Context, site workload.Site) (*instance, error) {
	for _, old := range slices.Clone(c.instances) {
		if sameSite(old.site, site) {
			return old, nil
		}
		if slices.ContainsFunc(endpoints(old.site), func(e *target.Endpoint) bool { return e.Err() != nil }) {
			c.discard(ctx, old)
		}
	}
	began := time.Now()
	started, err := c.job.Provider.Start(ctx, site, c.job.ParamsIn(c.Cell))
	if err != nil {
		return nil, err
	}
	c.starts, c.startCost = c.starts+1, max(c.startCost, time.Since(began))
	c.instances = append(c.instances, &instance{started, site, c.starts})
	return c.instances[len(c.instances)-1], nil
}

// discard closes an instance that is broken, or is to be replaced.
func (c *cell) discard(ctx context.Context, old *instance) {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	_ = old.Close(ctx) // Whatever it leaves is removed with the subject.
	c.instances = slices.DeleteFunc(c.instances, func(i *instance) bool { return i == old })
}

func (c *cell) close(ctx context.Context) error {
	var errs []error
	for _, instance := range c.instances {
		if err := instance.Close(ctx); err != nil {
			errs = append(errs, c.wrap(err))
		}
	}
	return errors.Join(errs...)
}
