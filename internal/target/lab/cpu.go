package lab

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tare/internal/param"
	"tare/internal/target"
)

var (
	cpuKey = param.New("cpu", "CPUs",
		"where the client and the server run: one (shared), two (one each), none (not pinned), a CPU's number, "+
			"or CLIENT+SERVER such as 2+3",
		parsePinning, func(p pinning) param.Value { return param.Text(string(p)) }).
		Default(pinOne).About(param.Placement)
	congestionKey = param.String("congestion", "TCP congestion control").Default("cubic").
			Public().About(param.Congestion)
)

// A pinning is a value of cpu=: one of the words below, "N" or "N+M".
type pinning string

const (
	pinOne  pinning = "one"
	pinTwo  pinning = "two"
	pinNone pinning = "none"
)

func parsePinning(text string) (pinning, error) {
	p := pinning(strings.ToLower(strings.TrimSpace(text)))
	if p == pinOne || p == pinTwo || p == pinNone {
		return p, nil
	}
	cpus, ok := p.numbers()
	switch {
	case !ok:
		return "", errors.New("want one, two, none, a CPU's number, or the client's and the server's such as 2+3")
	case cpus[0] == cpus[1]:
		return pinning(strconv.Itoa(cpus[0])), nil
	}
	return pinning(fmt.Sprintf("%d+%d", cpus[0], cpus[1])), nil
}

func (p pinning) numbers() (cpus [2]int, ok bool) {
	client, server, apart := strings.Cut(string(p), "+")
	if !apart {
		server = client
	}
	for i, text := range []string{client, server} {
		n, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return cpus, false
		}
		cpus[i] = int(n)
	}
	return cpus, true
}

// anyCPU stands for no pinning.
const anyCPU = -1

// choose returns the client's and the server's CPU from those allowed, which
// are in order. It starts from the last, as the first takes most interrupts.
func (p pinning) choose(allowed []int) ([2]int, error) {
	last := len(allowed) - 1
	switch p {
	case pinNone:
		return [2]int{anyCPU, anyCPU}, nil
	case pinOne:
		return [2]int{allowed[last], allowed[last]}, nil
	case pinTwo:
		if last < 1 {
			return [2]int{}, target.Unsupported("cpu=two: tare may run on only one CPU here")
		}
		return [2]int{allowed[last], allowed[last-1]}, nil
	}
	cpus, _ := p.numbers() // It was parsed.
	for _, cpu := range cpus {
		if !slices.Contains(allowed, cpu) {
			return cpus, target.Unsupported("cpu=%s: tare may not run on CPU %d here, only on %v", p, cpu, allowed)
		}
	}
	return cpus, nil
}
