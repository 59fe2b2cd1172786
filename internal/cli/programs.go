package cli

import (
	"os/exec"
	"slices"

	"tare/internal/plan"
	"tare/internal/target"
	"tare/internal/vocab"
)

// installedPrograms says which of the programs that workloads can use are here.
func installedPrograms(known plan.Catalogue) []target.Finding {
	var findings []target.Finding
	for _, kind := range known.Workloads {
		for _, description := range plan.Descriptions(kind) {
			for _, program := range slices.Concat(description.Needs.Programs, description.MayNeed) {
				if !slices.ContainsFunc(findings, func(f target.Finding) bool { return f.Name == program.Name }) {
					findings = append(findings, findProgram(program))
				}
			}
		}
	}
	return findings
}

func findProgram(program target.Program) target.Finding {
	for _, dir := range []string{"", "/usr/local/sbin/", "/usr/sbin/", "/sbin/"} {
		if path, err := exec.LookPath(dir + program.Name); err == nil {
			return target.Finding{Name: program.Name, Status: vocab.Yes, Detail: path}
		}
	}
	return target.Finding{
		Name: program.Name, Status: vocab.No, Detail: "not installed",
		Remedy: "install the package " + program.Package + " for the workloads that use it",
	}
}
