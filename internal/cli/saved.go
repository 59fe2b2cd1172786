package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tare/internal/importer"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/run"
	"tare/internal/version"
)

// savedFlags name a run file to take the plan from.
type savedFlags struct{ like, resume string }

func (s *savedFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.like, "like", "", "repeat the run in `FILE` afresh; other flags replace its parts")
	cmd.Flags().StringVar(&s.resume, "resume", "",
		"go on with the run in `FILE`, and save old and new trials in a new one")
}

func (a *app) runSaved(ctx context.Context, s savedFlags, args []string, f *runFlags) error {
	if s.like != "" && s.resume != "" || len(args) > 0 || f.profile != "" {
		return usage(errors.New("--like and --resume each take the place of a suite and its profile; give one alone"))
	}
	saved, err := importer.ReadRun(cmp.Or(s.like, s.resume))
	if err != nil {
		return usage(err)
	}
	scratch, err := os.MkdirTemp("", "tare-files-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var p *plan.Plan
	if s.like != "" {
		p, err = plan.LoadLike(a.catalogue, saved, f.input(""), scratch)
	} else {
		p, err = a.loadResumed(saved, f, scratch)
	}
	if err == nil && saved.Suite != nil && saved.Suite.Namespace != "" && f.namespace == "" {
		f.namespace, p.Borrowed = saved.Suite.Namespace, append(p.Borrowed, "namespace: "+saved.Suite.Namespace)
	}
	return a.carryOut(ctx, p, err, f)
}

func (a *app) loadResumed(saved *record.Run, f *runFlags, scratch string) (*plan.Plan, error) {
	if saved.Version != version.String() {
		return nil, fmt.Errorf("%s was measured by tare %s, whose probes may differ from those of %s, "+
			"so it cannot go on; --like repeats it", saved.File, saved.Version, version.String())
	}
	p, err := plan.LoadResumed(a.catalogue, saved, f.input(""), scratch)
	if err == nil {
		f.earlier, err = run.Replay(p, saved)
	}
	return p, err
}
