package disk

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"tare/internal/agent/probe/disk"
	"tare/internal/param"
	"tare/internal/spell"
	"tare/internal/text"
	"tare/internal/tool/fio"
	"tare/internal/unit"
)

const maxJobFile = 64 * unit.KiB

var (
	fioJobKey     = param.File("job", "a fio job file; each of its jobs becomes a workload").Saved(withoutComments)
	fioSectionKey = param.String("section", "the one job to take from the job file").Public()
)

// expandFioJobs turns a job file into the parameters that say the same, so that
// the plan shows what runs. Parameters given beside the file win over it.
func expandFioJobs(given param.Values) ([]param.Values, error) {
	path, section := fioJobKey.Of(given), fioSectionKey.Of(given)
	if path == "" {
		if section != "" {
			return nil, errors.New("section= needs job=")
		}
		return []param.Values{maps.Clone(given)}, nil
	}
	jobs, err := readFioJobs(path)
	if err != nil {
		return nil, err
	}
	if jobs, err = chooseFioJobs(jobs, section); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var all []param.Values
	for _, job := range jobs {
		v, err := fioJobValues(job, given)
		if err != nil {
			return nil, fmt.Errorf("%s: job [%s]: %w", path, job.Name, err)
		}
		all = append(all, v)
	}
	return all, nil
}

func readFioJobs(path string) ([]fio.Job, error) {
	content, err := text.ReadFile(path, maxJobFile)
	if err != nil {
		return nil, err
	}
	jobs, err := fio.ParseJobs(content)
	if err != nil {
		return nil, errors.New(path + ":" + strings.ReplaceAll(err.Error(), "\n", "\n"+path+":"))
	}
	return jobs, nil
}

// withoutComments leaves of a job file only what the plan shows anyway, and the jobs' names.
func withoutComments(path string) (string, error) {
	content, err := text.ReadFile(path, maxJobFile)
	return jobComment.ReplaceAllString(content, ""), err
}

var jobComment = regexp.MustCompile(`[;#].*|(?m:^\s*description\s*=.*)`)

// chooseFioJobs refuses jobs that fio would run together: apart they would give other figures.
func chooseFioJobs(jobs []fio.Job, section string) ([]fio.Job, error) {
	var names []string
	for i, job := range jobs {
		if section == "" && i > 0 && !job.Waits {
			return nil, fmt.Errorf("fio would run [%s] and [%s] at the same time, "+
				"and tare measures one job at a time; add stonewall to [global], or choose one with section=",
				jobs[i-1].Name, job.Name)
		}
		names = append(names, job.Name)
	}
	if section == "" {
		return jobs, nil
	}
	if i := slices.Index(names, section); i >= 0 {
		return jobs[i : i+1], nil
	}
	return nil, spell.Unknown("section", section, names)
}

func fioJobValues(job fio.Job, given param.Values) (param.Values, error) {
	v, l := param.Values{}, job.Load
	engines.Key().Set(v, fioEngine.Name)
	patternKey.Set(v, l.Pattern)
	blockKey.Set(v, unit.Size(l.Block))
	depthKey.Set(v, l.Depth)
	jobsKey.Set(v, l.Jobs)
	directKey.Set(v, l.Direct)
	asyncKey.Set(v, l.Async)
	fsyncKey.Set(v, l.Fsync)
	if l.Size > 0 {
		sizeKey.Set(v, unit.Size(l.Size))
	}
	maps.Copy(job.More, fioOptionsKey.Of(given))
	maps.Copy(v, given)
	if len(job.More) > 0 {
		fioOptionsKey.Set(v, job.More)
	}
	if _, stated := readsKey.Lookup(v); !stated && patternKey.Of(v) == disk.RandRW {
		readsKey.Set(v, l.Reads)
	}
	delete(v, fioJobKey.Name())
	delete(v, fioSectionKey.Name())
	// The file's numbers have yet to pass the parameters' own limits.
	for _, decl := range param.List(blockKey, depthKey, jobsKey, sizeKey) {
		if value, ok := v[decl.Name]; ok {
			if _, err := decl.Parse(value.String()); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}
