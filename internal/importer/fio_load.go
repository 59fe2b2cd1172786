package importer

import (
	"cmp"
	"math"

	"tare/internal/unit"
)

// describe sets the parameters. A job whose options are not shown goes by its name.
func (j *fioJob) describe(m *Measurement, jobs float64) {
	o := j.options
	if len(o) > 0 || jobs > 1 {
		m.countParam("jobs", jobs)
	}
	if len(o) == 0 {
		m.textParam("job", j.name)
		return
	}
	pattern := o.pattern()
	m.textParam("pattern", pattern)
	if block := o.block(); block > 0 {
		m.sizeParam("block", block)
	} else {
		m.textParam("block", cmp.Or(o["bssplit"], o["bsrange"], o["bs"]))
	}
	m.countParam("depth", number(cmp.Or(o["iodepth"], "1")))
	if share := j.readShare(); (pattern == "randrw" || pattern == "rw") && share >= 0 {
		m.textParam("reads", unit.Percent(share))
	}
	if o.buffered() {
		m.switchParam("direct", false)
	}
	if o.on("fsync") || o.on("fdatasync") || !o.complete() && j.sync.mean > 0 {
		m.switchParam("fsync", true)
	}
	if limit := number(o["rate_iops"]) * jobs; limit > 0 {
		m.textParam("offered", unit.Rate(limit).String())
	} else {
		m.textParam("offered", cmp.Or(o["rate_iops"], o["rate"]))
	}
	_, m.Paced = m.Params["offered"]
}

// readShare falls back on the measured mix, to the nearest 5%, for the forms that do not
// state it. It is NaN where nothing shows it.
func (j *fioJob) readShare() float64 {
	if share := number(j.options["rwmixread"]); share >= 0 {
		return share / 100
	}
	if share := number(j.options["rwmixwrite"]); share >= 0 {
		return 1 - share/100
	}
	if !j.options.complete() {
		return math.Round(20*j.io[0].iops/(j.io[0].iops+j.io[1].iops)) / 20
	}
	return 0.5
}

func (j *fioJob) doubt(m *Measurement) {
	const fasterThanAnyDisk = 5 * micro
	o, read := j.options, j.io[0]
	synced := o.on("fsync") || o.on("fdatasync") || o.on("sync")
	if o.buffered() && (read.iops > 0 || !synced) || j.bypassed || read.mean > 0 && read.mean < fasterThanAnyDisk {
		m.doubt("cached", "fio's I/O went through the page cache, so this may measure memory and not the disk; use direct=1")
	}
	if m.Paced {
		m.doubt("rate-capped", "fio was held to a rate, so IOPS and bandwidth show that cap and not what the disk can do; compare the latencies")
	}
}
