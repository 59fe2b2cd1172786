package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tare/internal/lists"
)

func TestSweepsOfSubjects(t *testing.T) {
	const work = "workloads: [tcp-rr]\n"
	for _, c := range []struct {
		suite    string
		flags    []string
		want     string
		baseline string
	}{
		{work, []string{"subject=vxlan,mtu=[1500,9000],rated-iops=[1,2]"},
			"vxlan,mtu=1500,rated-iops=1 vxlan,mtu=1500,rated-iops=2 " +
				"vxlan,mtu=9000,rated-iops=1 vxlan,mtu=9000,rated-iops=2", ""},
		{work + "baseline: v", []string{"subject=host", "subject=v=vxlan,mtu=[9000,1500]"},
			"host v,mtu=9000 v,mtu=1500", "v,mtu=9000"},
		{work, []string{"subject=vxlan,mtu=[1500]"}, "vxlan", ""},
		{work, []string{"subject=vxlan,switch=[true,on]"}, "vxlan", ""},
		{work + "every-subject: {mtu: [1500, 9000]}",
			[]string{"subject=host", "subject=vxlan", "subject=own=vxlan,mtu=600"},
			"host vxlan,mtu=1500 vxlan,mtu=9000 own", ""},
		{work + "every-subject: {mtu: [600, 700]}\non-clusters: {every-subject: {rated-iops: [1, 2]}}",
			[]string{"context=a", "context=b"}, "a,rated-iops=1 a,rated-iops=2 b,rated-iops=1 b,rated-iops=2", ""},
	} {
		p, err := load(t, c.suite, c.flags...)
		if err != nil {
			t.Errorf("%v: %v", c.flags, err)
			continue
		}
		names := strings.Join(lists.Map(p.Subjects, func(s Subject) string { return s.Name }), " ")
		if names != c.want || p.Record.Baseline != c.baseline {
			t.Errorf("%v: got %q against %q, want %q against %q", c.flags, names, p.Record.Baseline, c.want, c.baseline)
		}
		for _, s := range p.Subjects {
			spelt := lists.Map(s.Sweep.Over, func(key string) string { return key + "=" + s.Options[key].String() })
			if s.Sweep.Of != "" && s.Name != strings.Join(slices.Insert(spelt, 0, s.Sweep.Of), ",") {
				t.Errorf("%s has the options %v, from the sweep %v", s.Name, s.Options, s.Sweep)
			}
		}
	}
}

func TestBadSweepsOfSubjects(t *testing.T) {
	var many []string
	for mtu := range maxSubjectSweep + 1 {
		many = append(many, fmt.Sprint(1000+mtu))
	}
	for suite, want := range map[string]string{
		"subjects: [{kind: vxlan, mtu: [1500, 1500]}]":                      "in the list twice",
		"subjects: [{kind: vxlan, mtu: [1500, big]}]":                       `"big"`,
		"subjects: [{kind: vxlan, mtu: []}]":                                "want one value",
		"subjects: [{kind: vxlan, mtu: [" + strings.Join(many, ",") + "]}]": "more than 32 subjects",
		"subjects: [vxlan]\nevery-subject: {mut: 1500}":                     `"mut"`,
		"subjects: [vxlan]\non-clusters: {every-subject: {imgae: x}}":       `"imgae"`,
		"subjects: [vxlan]\nevery-subject: [mtu]":                           "want keys and values",
	} {
		if _, err := load(t, suite+"\nworkloads: [tcp-rr]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", suite, err, want)
		}
	}
}
