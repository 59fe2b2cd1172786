package importer_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"tare/internal/importer"
	"tare/internal/vocab"
)

const (
	cleanTable = `subject,path,workload,params,round,metric,unit,value
metal,host,tcp-rr,size=1024 engine=netperf,1,rate,rps,47560.5
metal,host,tcp-rr,size=1024 engine=netperf,1,latency-p99,µs,31.125
vxlan,pod,tcp-rr,engine=netperf size=1KiB,1,rate,k/s,9.9
vxlan,pod,tcp-rr,engine=netperf size=1KiB,2,rate,1/s,9800
`
	cleanAnswer = `metal/host tcp-rr,engine=netperf,size=1KiB rate=47560 latency-p99=3.1125e-05
vxlan/pod tcp-rr,engine=netperf,size=1KiB rate=9900
vxlan/pod tcp-rr,engine=netperf,size=1KiB rate=9800`
	shortHeader = "subject,workload,metric,unit,value\n"
)

func TestTableAsARun(t *testing.T) {
	run := read(t, "table.csv", cleanTable)
	subjects, w := run.Plan.Subjects, run.Plan.Workloads[0]
	if len(subjects) != 2 || subjects[0].Name != "metal" || !subjects[0].Bare || subjects[1].Bare {
		t.Errorf("subjects are %+v, want a bare metal and then vxlan", subjects)
	}
	if len(run.Plan.Workloads) != 1 || w.Concurrency != 1 || len(w.Cells) != 2 || len(w.Metrics) != 2 ||
		w.Metrics[1].Better != vocab.Lower {
		t.Errorf("workloads are %+v", run.Plan.Workloads)
	}
	if run.Imported != "csv" || run.File != "table.csv" || run.Trials[1].Round != 1 || run.Trials[2].Round != 2 ||
		run.Trials[2].Workload != w.ID {
		t.Errorf("run is %+v", run)
	}
}

func TestTableAsPeopleSaveIt(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanTable) }
	for name, text := range map[string]string{
		"clean":            cleanTable,
		"semicolons":       replace(",", ";"),
		"decimal commas":   "sep=;\n" + replace("47560.5", "47.560,5", ",", ";", ".", ","),
		"tabs":             replace(",", "\t", "47560.5", "47 560.5"),
		"quoted thousands": replace("9800", `"9,800"`),
		"letter case": replace("subject", " Subject ", "value", "VALUE", "tcp-rr", "TCP_RR", "pod", "Pod", "rps",
			"RPS", "9.9\nvxlan", "9.9\nVXLAN"),
		"titles and gaps": "Results, week 12\n\n,,,\n" + replace("\nvxlan",
			"\n,,,,,,,\n\nvxlan") + "Total,,,,,,,1\nMeasured at night\n",
		"Excel on Windows":   replace("µ", "\xb5", "\n", "\r\n"),
		"the same in French": replace("µ", "\xb5", ",", ";", "47560.5", "47\xa0560,5", ".", ","),
		"Excel on a Mac":     replace("\n", "\r"),
		"an empty column":    regexp.MustCompile(`(?m)^(.+)$`).ReplaceAllString(cleanTable, ",$1,"),
		"a repeated header":  replace("9.9\n", "9.9\n"+strings.SplitAfter(cleanTable, "\n")[0]),
		"a Markdown table": regexp.MustCompile(`(?m)^(.+)$`).ReplaceAllString(replace(",", " | ", "value\n",
			"value\n---|---\n"), "| $1 |"),
		"units in the cells": replace("31.125", "31.125 µs"),
	} {
		if got, err := importer.Measurements([]byte(text)); err != nil || brief(got) != cleanAnswer {
			t.Errorf("%s: got\n%s\n%v", name, brief(got), err)
		}
	}
}

func TestTableUnits(t *testing.T) {
	for unit, want := range map[string]string{
		"Gbits/sec": "2e+09 bit/s higher", "Mbps": "2e+06 bit/s higher", "mbps": "2e+06 bit/s higher",
		"Mb/s": "2e+06 bit/s higher", "GBIT/S": "2e+09 bit/s higher", "MB/s": "2e+06 B/s higher",
		"MBps": "2e+06 B/s higher", "KiB/s": "2048 B/s higher", "IOPS": "2 1/s higher",
		"kIOPS": "2000 1/s higher", "req/s": "2 1/s higher", "Trans/s": "2 1/s higher",
		"tps": "2 1/s higher", "Mpps": "2e+06 1/s higher", "OP/s": "2 1/s higher",
		"pods per minute": "0.03333 1/s higher", "usec": "2e-06 s lower", "MS": "0.002 s lower",
		"seconds": "2 s lower", "ns/op": "2e-09 s/op lower", "ns/B": "2e-09 s/B lower",
	} {
		got, err := importer.Measurements([]byte(shortHeader + "a,app,figure," + unit + ",2\n"))
		if err != nil {
			t.Errorf("%s: %v", unit, err)
		} else if v := got[0].Values[0]; fmt.Sprintf("%.4g %s %s", v.Number, v.Unit, v.Better) != want || !v.Primary {
			t.Errorf("%s: got %+v, want %s", unit, v, want)
		}
	}
}

func TestTableRows(t *testing.T) {
	for _, c := range []readerCase{
		{"bytes become bits", shortHeader + "a,w,throughput,MB/s,1", "a w throughput=8e+06", ""},
		{"repeats are samples", shortHeader + "a,w,rate,rps,1\na,w,rate,rps,2", "a w rate=1\na w rate=2", ""},
		{"a direction given", "better," + shortHeader + "Higher,a,w,score,points,7", "a w score=7", ""},
		{"a load in another column", "streams," + shortHeader + "1,a,w,rate,rps,1\n4,a,w,rate,rps,2",
			"a w rate=1\na w rate=2 !ignored-column", ""},
		{"a gap keeps the baseline", shortHeader + "a,w,rate,rps,n/a\nb,w,rate,rps,1\na,w,rate,rps,2",
			"a w rate=2\nb w rate=1", "line 2 has no value"},
		{"two sides", "side,note," + shortHeader + "old,,'@a,w,rate,rps,1\nnew,,'@a,w,rate,rps,2\nnew,skipped,b,w,,,",
			"old @a w rate=1\nnew @a w rate=2", ""},
		{"accents typed in two ways", shortHeader + "\u00e9,w,rate,rps,1\ne\u0301,w,rate,rps,2",
			"\u00e9 w rate=1\n\u00e9 w rate=2", ""},
		{"one stray byte", shortHeader + "# caf\xe9\nZürich,w,rate,rps,1", "Zürich w rate=1", ""},
		{"names in Windows-1252", shortHeader + "b\xe4r,w,rate,rps,1\nb\xf6r,w,rate,rps,2\nb\xf6r,w,rate,rps,\x96",
			`b\xe4r w rate=1 !not-utf8` + "\n" + `b\xf6r w rate=2 !not-utf8`, "line 4 has no value"},
		{"no baseline", shortHeader + "a,w,rate,rps,\nb,w,rate,rps,1", "", "is the baseline but has no value"},
		{"no direction", shortHeader + "a,w,score,points,7", "", "add a column better"},
		{"a rate of errors", shortHeader + "a,w,errors,1/s,7", "", "add a column better"},
		{"one or a thousand", shortHeader + `a,w,rate,rps,"1,234"`, "", `line 2: value "1,234" may mean 1234 or 1.234`},
		{"the same with semicolons", "subject;workload;metric;unit;value\na;w;rate;rps;1.234", "",
			"may mean 1234 or 1.234"},
		{"an unquoted comma", shortHeader + "a,w,rate,rps,1,5", "", "line 2: more cells"},
		{"an open quote", shortHeader + "\"a,w,rate,rps,1\nb,w,rate,rps,2\n", "", "not closed"},
		{"bits or bytes", shortHeader + "a,w,throughput,mb/s,1", "", "bits or bytes"},
		{"1000 or 1024", shortHeader + "a,w,throughput,MBytes/sec,1", "", "write MiB or MB"},
		{"a unit that does not fit", shortHeader + "a,w,latency-p50,rps,1", "", "does not fit"},
		{"units that differ", shortHeader + "a,w,x,rps,1\nb,w,x,ms,1", "", "earlier rows"},
		{"a rate of zero", shortHeader + "a,w,rate,rps,0", "a w rate=0", ""},
		{"a time of zero", shortHeader + "a,w,latency-p50,ms,0", "", "leave the value empty"},
		{"all mistakes at once", shortHeader + "a,w,rate,rps,x\n,w,rate,rps,1", "",
			"not a number; line 3: the subject is empty"},
		{"a round twice", "round," + shortHeader + "1,a,w,rate,rps,1\n1,a,w,rate,rps,2", "", "already on line 2"},
		{"round 0 twice", "round," + shortHeader + "0,a,w,rate,rps,1\n0,a,w,rate,rps,2", "", "round 0 of this"},
		{"a round below 0", "round," + shortHeader + "-1,a,w,rate,rps,1", "", "counts from 0 or 1"},
		{"a full stop", shortHeader + "a,w,throughput.,MB/s,1", "a w throughput=8e+06", ""},
		{"a cell like a prefix", shortHeader + "> 9 nodes,w,rate,rps,1", "> 9 nodes w rate=1", ""},
		{"a misspelt path", "path," + shortHeader + "servce,a,w,rate,rps,1", "", `did you mean "service"`},
		{"bad params", "params," + shortHeader + "four streams,a,w,rate,rps,1", "", "want key=value"},
		{"a missing column", "subject,workload,metric,value\na,w,rate,1", "", `no column "unit"`},
		{"no rows", shortHeader, "", "no result rows"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := importer.Measurements([]byte(c.input))
			if brief(got) != c.want {
				t.Errorf("got\n%s\nwant\n%s", brief(got), c.want)
			}
			wantError(t, err, c.cause)
		})
	}
}
