package cli

import (
	"slices"

	"tare/internal/plan"
	"tare/internal/target/kube"
	"tare/internal/target/lab"
	"tare/internal/target/ssh"
	"tare/internal/workload/apps"
	"tare/internal/workload/check"
	"tare/internal/workload/command"
	"tare/internal/workload/compute"
	"tare/internal/workload/disk"
	"tare/internal/workload/dns"
	"tare/internal/workload/http"
	"tare/internal/workload/kubeapi"
	"tare/internal/workload/network"
)

// catalogue joins all that a suite can name.
func catalogue() plan.Catalogue {
	return plan.Catalogue{
		Subjects: slices.Concat(lab.Kinds(), kube.Kinds(), ssh.Kinds()),
		Workloads: slices.Concat(network.Kinds(), http.Kinds(), dns.Kinds(), apps.Kinds(),
			disk.Kinds(), compute.Kinds(), command.Kinds(), kubeapi.Kinds()),
		Checks: slices.Concat(check.Checks(), kubeapi.Checks()),
	}
}
