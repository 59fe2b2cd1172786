package plan

import (
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// readChecks reads checks and expect. Checks are laid out here and now, as they
// depend on the subjects alone.
func (b *builder) readChecks() {
	var answers []string
	for _, item := range b.root.get("checks").each() {
		kind, ok := pick(item, "check", b.Checks, func(c workload.Check) string { return c.Name }, &b.mistakes)
		if ok && !slices.ContainsFunc(b.plan.Checks, func(c Check) bool { return c.Name == kind.Name }) {
			b.layOutCheck(item, kind)
			answers = append(answers, kind.Answers()...)
		}
	}
	for _, f := range b.fieldsOf(b.root.get("expect")) {
		b.readExpectation(f, answers)
	}
}

func (b *builder) layOutCheck(item *node, kind workload.Check) {
	check, reason := Check{Check: kind}, ""
	for i := range b.plan.Subjects {
		s := &b.plan.Subjects[i]
		if reason = b.obstacle(*s, kind.Needs, kind.Allow, item); reason != "" {
			b.plan.Skips = append(b.plan.Skips, record.Skip{Subject: s.Name, Check: kind.Name, Reason: reason})
			continue
		}
		check.Subjects = append(check.Subjects, s.Name)
		s.Needs = s.Needs.Plus(kind.Needs)
		if kind.Needs.Has(target.HasNetwork) {
			s.Needs = s.Needs.Plus(target.Needs{Paths: []vocab.Path{s.CheckPath()}})
		}
	}
	if len(check.Subjects) == 0 && reason != "" && !item.implied {
		b.addf(item.at, "check %s applies to none of the subjects: %s", kind.Name, reason)
	}
	b.plan.Checks = append(b.plan.Checks, check)
}

// readExpectation reads "CHECK: yes", which holds for every subject, or
// "SUBJECT: {CHECK: yes}".
func (b *builder) readExpectation(f field, answers []string) {
	subjects, demands := b.names, []field{f}
	if f.value.shape == object {
		subjects, demands = []string{oneOf(f.at, "subject", f.key, b.names, &b.mistakes)}, f.value.fields
	}
	for _, demand := range demands {
		check := oneOf(demand.at, "check in this run", demand.key, answers, &b.mistakes)
		word := strings.NewReplacer("true", "yes", "false", "no").Replace(strings.ToLower(demand.value.text))
		status := oneOf(demand.value.at, "answer", word, []vocab.Status{vocab.Yes, vocab.No}, &b.mistakes)
		for _, subject := range subjects {
			expected := record.Expectation{Subject: subject, Check: check, Status: status}
			b.plan.Record.Expect = append(b.plan.Record.Expect, expected)
		}
	}
}
