package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/analysis"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/workload"
)

// closeTimeout bounds the closing of an instance that is broken.
const closeTimeout = time.Minute

// A job is a workload and the cells in which it can run.
type job struct {
	plan.Workload
	cells     []*cell
	precision *analysis.Precision
}

// A cell is one workload on one subject and path.
type cell struct {
	record.Cell
	job     *job
	subject *subject
	// unsupported says why the cell is skipped.
	unsupported error
	// instances has one entry for each group of endpoints that has had its turn.
	instances []*instance
	failures  int // in a row
	givenUp   bool
}

// An instance is a workload that has been started, and where.
type instance struct {
	workload.Instance
	site workload.Site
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
	started, err := c.job.Provider.Start(ctx, site, c.job.ParamsIn(c.Cell))
	if err != nil {
		return nil, err
	}
	c.instances = append(c.instances, &instance{started, site})
	return c.instances[len(c.instances)-1], nil
}

// discard closes an instance that is already known to be broken.
func (c *cell) discard(ctx context.Context, broken *instance) {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	_ = broken.Close(ctx) // Whatever it leaves is removed with the subject.
	c.instances = slices.DeleteFunc(c.instances, func(i *instance) bool { return i == broken })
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
