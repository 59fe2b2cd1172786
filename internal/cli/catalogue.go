package cli

import (
	"slices"

	"tare/internal/control"
	"tare/internal/kube"
	"tare/internal/lab"
	"tare/internal/ssh"
	"tare/internal/suite"
	"tare/internal/workload"
)

// catalogue joins all that a suite can name.
func catalogue() suite.Catalogue {
	return suite.Catalogue{
		Subjects:  slices.Concat(lab.Kinds(), kube.Kinds(), ssh.Kinds()),
		Workloads: slices.Concat(workload.Kinds(), control.Kinds()),
		Checks:    slices.Concat(workload.Checks(), control.Checks()),
	}
}
