package fio

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tare/internal/agent/probe/disk"
	"tare/internal/spell"
)

// A Job is one section of a job file, with the global options before it.
// The file itself never reaches fio: only what is understood here does.
type Job struct {
	Name string
	// Load has fio's defaults for what the file leaves out. Its Size is then 0,
	// and its Reads counts only for disk.RandRW.
	Load disk.Load
	More Options
	// Waits marks a job that starts only after those before it have ended.
	Waits bool
}

// replacedOptions lists the options that tare accepts and decides by itself: the
// timing, the layout of the file, and the report.
var replacedOptions = []string{
	"clat_percentiles", "description", "disable_bw", "disable_bw_measurement",
	"disable_clat", "disable_lat", "disable_slat",
	"disk_util", "end_fsync", "fallocate", "group_reporting", "gtod_reduce",
	"invalidate", "lat_percentiles", "loops", "name",
	"new_group", "offset_increment", "overwrite", "percentile_list", "ramp_time", "randrepeat", "randseed", "runtime",
	"startdelay", "thread", "time_based", "unlink",
}

// ParseJobs reads a job file. Its errors start with a line number, and it reports them all.
func ParseJobs(text string) ([]Job, error) {
	global := Job{Load: disk.Load{Pattern: disk.Read, Reads: 0.5, Block: 4 << 10, Depth: 1, Jobs: 1}}
	var jobs []Job
	var current *Job
	var errs []error
	for i, line := range strings.Split(text, "\n") {
		if comment := strings.IndexAny(line, ";#"); comment >= 0 {
			line = line[:comment]
		}
		var err error
		switch line = strings.TrimSpace(line); {
		case line == "":
		case line == "[global]":
			current = &global
		case strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]"):
			jobs = append(jobs, global.child(line[1:len(line)-1]))
			current = &jobs[len(jobs)-1]
		case current == nil:
			return nil, fmt.Errorf("%d: want a section, such as [global], before %.40q", i+1, line)
		default:
			err = current.set(cutOption(line))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%d: %w", i+1, err))
		}
	}
	if len(jobs) == 0 {
		errs = append(errs, errors.New("1: there is no job: want a section other than [global]"))
	}
	for i := range jobs {
		jobs[i].finish()
	}
	return jobs, errors.Join(errs...)
}

func (j Job) child(name string) Job {
	inherited := j.More
	j.Name, j.More = name, Options{}
	for option, value := range inherited {
		j.More[option] = value
	}
	return j
}

func (j *Job) set(name, value string) error {
	var err error
	switch l := &j.Load; name {
	case "rw", "readwrite":
		patterns := []string{
			string(disk.Read), string(disk.Write), string(disk.RandRead), string(disk.RandWrite), string(disk.RandRW),
		}
		l.Pattern = disk.Pattern(value)
		if !slices.Contains(patterns, value) {
			return spell.Unknown(name, value, patterns)
		}
	case "bs", "blocksize":
		l.Block, err = parseJobSize(value)
	case "size", "filesize":
		l.Size, err = parseJobSize(value)
	case "iodepth":
		l.Depth, err = parseJobCount(value, 1, math.MaxInt32)
	case "numjobs":
		l.Jobs, err = parseJobCount(value, 1, math.MaxInt32)
	case "rwmixread", "rwmixwrite":
		var percent int
		percent, err = parseJobCount(value, 0, 100)
		if name == "rwmixwrite" {
			percent = 100 - percent
		}
		l.Reads = float64(percent) / 100
	case "direct", "buffered":
		var on int
		on, err = parseJobCount(value, 0, 1)
		l.Direct = (on == 1) == (name == "direct")
	case "stonewall", "wait_for_previous":
		j.Waits = value != "0"
	case "filename", "directory":
		if !filepath.IsLocal(value) || strings.ContainsAny(value, ":$") {
			err = errors.New("tare works only on a file of its own in the subject's folder; " +
				"remove this line, and choose the disk with the subject's dir= or storage-class=")
		}
	case "verify", "do_verify":
		if value != "0" {
			err = errors.New("tare does not verify data; remove this line")
		}
	default:
		if slices.Contains(replacedOptions, name) {
			return nil
		}
		if j.More == nil {
			j.More = Options{}
		}
		return j.More.set(name, value)
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", name, value, err)
	}
	return nil
}

// finish moves into the load what it can say, so that equal jobs look equal.
func (j *Job) finish() {
	engine := j.More["ioengine"]
	if j.Load.Async = ioEngines[engine]; !j.Load.Async {
		j.Load.Depth = 1 // as fio caps it
	}
	if engine == "libaio" || engine == "psync" {
		delete(j.More, "ioengine")
	}
	writes := j.Load.Pattern != disk.Read && j.Load.Pattern != disk.RandRead
	for _, name := range []string{"sync", "fsync", "fdatasync"} {
		if !j.More.anyOn(name) || !writes {
			delete(j.More, name)
		}
	}
	j.Load.Fsync = j.Load.Depth == 1 && (j.More["fsync"] == "1" || j.More["fdatasync"] == "1")
	if j.Load.Fsync && j.More["fsync"] == "" {
		delete(j.More, "fdatasync")
	}
}

func parseJobCount(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return n, nil
}

var jobSize = regexp.MustCompile(`^(\d{1,15})(?:([kmgt])(i?))?b?$`)

// parseJobSize reads a size as fio does by default, which is the standard upside
// down: 4k and 4kB are 4096, and 4KiB is 4000.
func parseJobSize(text string) (int64, error) {
	if m := jobSize.FindStringSubmatch(strings.ToLower(text)); m != nil {
		size, _ := strconv.ParseFloat(m[1], 64) // It is all digits.
		base := 1024.0
		if m[3] == "i" && strings.HasSuffix(m[0], "b") {
			base = 1000
		}
		if m[2] != "" {
			size *= math.Pow(base, float64(1+strings.Index("kmgt", m[2])))
		}
		if size >= 1 && size < 1<<53 {
			return int64(size), nil
		}
	}
	return 0, errors.New("want one size, such as 4k or 10G")
}
