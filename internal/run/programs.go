package run

import (
	"context"
	"errors"
	"fmt"

	"tare/internal/agent"
	"tare/internal/target"
	"tare/internal/workload"
)

// findPrograms returns an Unsupported error for each package that is missing at the site.
func findPrograms(ctx context.Context, site workload.Site, programs []target.Program) error {
	var missing []error
	reported := map[string]bool{} // by package, as one message serves all its programs
	for _, program := range programs {
		if program.Package != "" && reported[program.Package] {
			continue
		}
		role := program.Only
		if site.Group == nil {
			role = ""
		}
		for _, e := range inRole(site, role) {
			_, err := agent.LookPath.Call(ctx, e.Conn, program.Name)
			if errors.Is(err, errors.ErrUnsupported) {
				missing = append(missing, notInstalled(program, site.Remote))
				reported[program.Package] = true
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
