package plan

import (
	"slices"

	"tare/internal/lists"
	"tare/internal/record"
)

const requireName = "require"

// readRequirements refuses a rule that matches no result, as far as the workloads could be read.
func (b *builder) readRequirements() {
	workloads := lists.Map(b.plan.Workloads, func(w Workload) record.Workload { return w.Workload })
	areKnown := len(b.mistakes) == 0
	for _, item := range b.root.get(requireName).each() {
		if len(item.fields) == 1 { // YAML reads "wal: errors=0" so.
			item = &node{at: item.at, text: item.fields[0].key + ":" + item.fields[0].value.text}
		}
		rule, err := record.ParseRequirement(item.text)
		if err == nil && areKnown {
			err = rule.Check(workloads)
		}
		if err != nil {
			b.add(item.at, err)
		} else if !slices.Contains(b.plan.Record.Require, rule) {
			b.plan.Record.Require = append(b.plan.Record.Require, rule)
		}
	}
}
