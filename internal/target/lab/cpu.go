package lab

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tare/internal/agent/machine"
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

// choose returns the client's and the server's CPU from those allowed, which are in order.
func (p pinning) choose(allowed []machine.CPU) ([2]int, error) {
	first, _ := bestCPU(allowed)
	switch p {
	case pinNone:
		return [2]int{anyCPU, anyCPU}, nil
	case pinOne:
		return [2]int{first, first}, nil
	case pinTwo:
		second, ok := bestCPU(allowed, first)
		if !ok {
			return [2]int{}, target.Unsupported("cpu=two: tare may run on only one CPU here")
		}
		return [2]int{first, second}, nil
	}
	var numbers []int
	for _, cpu := range allowed {
		numbers = append(numbers, cpu.Number)
	}
	cpus, _ := p.numbers() // It was parsed.
	for _, cpu := range cpus {
		if !slices.Contains(numbers, cpu) {
			return cpus, target.Unsupported("cpu=%s: tare may not run on CPU %d here, only on %v", p, cpu, numbers)
		}
	}
	return cpus, nil
}

// bestCPU chooses one that is not taken: if it can on a core of its own, then a fast
// one, and among equals the last, as the first takes most interrupts.
func bestCPU(allowed []machine.CPU, taken ...int) (number int, ok bool) {
	best := -1
	for _, cpu := range allowed {
		merit := 0
		takesItsCore := func(c machine.CPU) bool { return c.Core == cpu.Core && slices.Contains(taken, c.Number) }
		if !slices.ContainsFunc(allowed, takesItsCore) {
			merit += 2
		}
		if !cpu.Slow {
			merit++
		}
		if merit >= best && !slices.Contains(taken, cpu.Number) {
			number, best = cpu.Number, merit
		}
	}
	return number, best >= 0
}
