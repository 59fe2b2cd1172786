package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"tare/internal/analysis/pprof"
	"tare/internal/record"
	"tare/internal/report"
)

func registerStacks(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "stacks", "", "write the profiles of --explain as files for pprof in `DIR`")
}

var errNoProfile = errors.New("--stacks: there is no profile to write; that takes a run with --explain")

// writeStacks does nothing where no folder is named.
func (a *app) writeStacks(dir string, runs []*record.Run) error {
	if dir == "" {
		return nil
	}
	profiles, err := pprof.Profiles(runs)
	if err != nil {
		return err
	}
	if len(profiles) == 0 {
		return errNoProfile
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("--stacks: %w", err)
	}
	var written []string
	for series, p := range profiles {
		path := filepath.Join(dir, stacksFile(series))
		if slices.Contains(written, path) {
			return fmt.Errorf("--stacks: two profiles would have the name %s; give the subjects plainer names", path)
		}
		var data bytes.Buffer
		if err := errors.Join(p.Write(&data), os.WriteFile(path, data.Bytes(), 0o666)); err != nil {
			return fmt.Errorf("--stacks: %w", err)
		}
		written = append(written, path)
	}
	fmt.Fprintln(a.Err, report.Clean(fmt.Sprintf("wrote %d profiles in %s", len(written), dir)))
	return nil
}

// stacksFile gives a name such as vxlan.pod.tcp-rr.pb.gz. It has no character that a path or a shell gives a meaning.
func stacksFile(s pprof.Series) string {
	parts := slices.DeleteFunc([]string{s.Subject, s.Variant, string(s.Path), s.Workload},
		func(s string) bool { return s == "" })
	for i, part := range parts {
		parts[i] = strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-=,", r) {
				return r
			}
			return '_'
		}, part)
	}
	return strings.Join(parts, ".") + ".pb.gz"
}
