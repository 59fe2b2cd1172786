package cli

import (
	"slices"

	"tare/internal/plan"
	"tare/internal/target/kube"
	"tare/internal/target/lab"
	"tare/internal/target/ssh"
	"tare/internal/workload"
	"tare/internal/workload/kubeapi"
)

// catalogue joins all that a suite can name.
func catalogue() plan.Catalogue {
	return plan.Catalogue{
		Subjects:  slices.Concat(lab.Kinds(), kube.Kinds(), ssh.Kinds()),
		Workloads: slices.Concat(workload.Kinds(), kubeapi.Kinds()),
		Checks:    slices.Concat(workload.Checks(), kubeapi.Checks()),
	}
}
