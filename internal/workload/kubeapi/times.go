package kubeapi

import (
	"slices"
	"time"
)

// firstSeen keeps the time at which each of several things was first seen.
type firstSeen map[string]time.Time

func (f firstSeen) note(name string, at time.Time) {
	if _, seen := f[name]; !seen {
		f[name] = at
	}
}

// since returns the times in order, counted from start.
func (f firstSeen) since(start time.Time) []time.Duration {
	times := make([]time.Duration, 0, len(f))
	for _, at := range f {
		times = append(times, at.Sub(start))
	}
	slices.Sort(times)
	return times
}

// timeUntil returns when at least that percentage of the sorted times had passed.
func timeUntil(times []time.Duration, percent int) time.Duration {
	return times[(len(times)*percent+99)/100-1]
}

// median returns 0 for no times.
func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
