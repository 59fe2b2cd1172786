package fio

import (
	"cmp"
	"math"
	"strings"

	"tare/internal/tool/output"
	"tare/internal/unit"
)

// describe sets the parameters. A job whose options are not shown goes by its name.
func (j *JobResult) describe(m *output.Measurement, jobs float64) {
	o := j.Options
	if len(o) > 0 || jobs > 1 {
		m.SetCountParam("jobs", jobs)
	}
	if len(o) == 0 {
		m.SetTextParam("job", j.Name)
		return
	}
	pattern := o.pattern()
	m.SetTextParam("pattern", pattern)
	if block := o.block(); block > 0 {
		m.SetSizeParam("block", block)
	} else {
		m.SetTextParam("block", cmp.Or(o["bssplit"], o["bsrange"], o["bs"]))
	}
	m.SetCountParam("depth", output.Number(cmp.Or(o["iodepth"], "1")))
	if fraction := j.readFraction(); (pattern == "randrw" || pattern == "rw") && fraction >= 0 {
		m.SetTextParam("reads", unit.Percent(fraction))
	}
	if o.buffered() {
		m.SetBoolParam("direct", false)
	}
	if o.on("fsync") || o.on("fdatasync") || !o.complete() && j.sync.mean > 0 {
		m.SetBoolParam("fsync", true)
	}
	if limit := output.Number(o["rate_iops"]) * jobs; limit > 0 {
		m.SetTextParam("offered", unit.Rate(limit).String())
	} else {
		m.SetTextParam("offered", cmp.Or(o["rate_iops"], o["rate"]))
	}
	_, m.Paced = m.Params["offered"]
}

// addTraits says what sets the job apart besides its parameters. One that goes by its name is known by its figures.
func (j *JobResult) addTraits(m *output.Measurement) {
	o := j.Options
	if len(o) == 0 {
		o = j.hints
		var did []string
		for d, io := range j.IO[:mixed] {
			if io.Bandwidth > 0 {
				did = append(did, directions[d])
			}
		}
		m.SetLoad("io", strings.Join(did, "+"))
		m.SetLoad("block", j.usualBlock())
		m.SetLoad("depth", o["iodepth"])
		m.SetLoad("pattern", cmp.Or(o["rw"], o["readwrite"]))
	}
	m.SetSetup("ioengine", o["ioengine"])
	m.SetSetup(output.Target, cmp.Or(o["directory"], o["filename"]))
}

// usualBlock gives the power of two that is nearest to the mean size of an operation.
func (j *JobResult) usualBlock() string {
	const leastIOPS = 10 // Some forms cut it to a whole number.
	all := j.total()
	if block := all.Bandwidth / all.IOPS; (all.IOPS >= leastIOPS || all.ios > 0) && block >= 1 && block < 1<<40 {
		nearest := math.Exp2(math.Round(math.Log2(block)))
		return unit.Size(nearest).String()
	}
	return ""
}

// readFraction falls back on the measured mix, to the nearest 5%, for the forms that do not
// state it. It is NaN where nothing shows it.
func (j *JobResult) readFraction() float64 {
	if fraction := output.Number(j.Options["rwmixread"]); fraction >= 0 {
		return fraction / 100
	}
	if fraction := output.Number(j.Options["rwmixwrite"]); fraction >= 0 {
		return 1 - fraction/100
	}
	if !j.Options.complete() {
		return math.Round(20*j.IO[0].IOPS/(j.IO[0].IOPS+j.IO[1].IOPS)) / 20
	}
	return 0.5
}

func (j *JobResult) addDoubts(m *output.Measurement) {
	const fasterThanAnyDisk = 5 * output.Micro
	o, read := j.Options, j.IO[0]
	synced := o.on("fsync") || o.on("fdatasync") || o.on("sync")
	if o.buffered() && (read.IOPS > 0 || !synced) || j.bypassed || read.mean > 0 && read.mean < fasterThanAnyDisk {
		m.AddDoubt("cached", "fio's I/O went through the page cache, so this may measure memory and not the disk; "+
			"use direct=1")
	}
	if m.Paced {
		m.AddDoubt("rate-capped", "fio was held to a rate, so IOPS and bandwidth show that cap and not what the disk "+
			"can do; compare the latencies")
	}
}
