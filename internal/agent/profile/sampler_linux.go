package profile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/record"
	"tare/internal/unit"
)

// drainInterval leaves a busy machine much time to spare before a ring is full.
const drainInterval = 50 * time.Millisecond

var kernelSymbols = sync.OnceValues(func() (symbols, error) {
	file, err := os.Open("/proc/kallsyms")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errHidden, err)
	}
	defer file.Close()
	return readSymbols(file)
})

// Take samples an idle slice, calls ready, and samples the load until ctx ends.
func Take(ctx context.Context, req Request, ready func()) (record.KernelProfile, error) {
	s, err := start()
	if err != nil {
		return record.KernelProfile{}, explain(err, "/proc/sys")
	}
	defer s.close()
	idling, cancel := context.WithTimeout(ctx, req.Idle)
	defer cancel()
	idle := s.until(idling)
	ready()
	load := s.until(ctx)
	switch {
	case idle.isThrottled || load.isThrottled:
		err = errors.New("the kernel throttled the sampling; raise kernel.perf_event_max_sample_rate")
	case idle.lost+load.lost > 0:
		err = fmt.Errorf("%d samples were lost, as the machine was too busy to read them in time", idle.lost+load.lost)
	}
	return record.KernelProfile{
		Cores: len(s.rings), Period: unit.SecondsOf(s.period), OwnOnly: req.OwnOnly,
		Idle: s.fold(idle, req), Load: s.fold(load, req),
	}, err
}

// A sampler has a ring for each CPU.
type sampler struct {
	symbols symbols
	period  time.Duration
	rings   []*ring
}

func start() (*sampler, error) {
	cpus, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*") // The pattern is valid.
	s := &sampler{period: periodFor(len(cpus))}
	// A refusal comes first, as the kernel also hides its symbols from one who may not sample.
	first, err := openRing(0, s.period)
	if err != nil {
		return nil, err
	}
	first.close()
	if s.symbols, err = kernelSymbols(); err != nil {
		return nil, err
	}
	for _, path := range cpus {
		cpu, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(path), "cpu")) // The pattern says so.
		switch r, err := openRing(cpu, s.period); {
		case errors.Is(err, unix.ENODEV): // It is offline.
		case err != nil:
			s.close()
			return nil, err
		default:
			s.rings = append(s.rings, r)
		}
	}
	if len(s.rings) == 0 {
		return nil, errors.New("/sys lists no CPU")
	}
	return s, nil
}

func (s *sampler) close() {
	var closing sync.WaitGroup // Each waits for a grace period of the kernel's.
	for _, r := range s.rings {
		closing.Go(r.close)
	}
	closing.Wait()
}

// A tally counts samples by their raw chains, which are named only once the load is over.
type tally struct {
	span time.Duration
	// inside has those of the processes in the agent's PID namespace, and outside all others.
	inside, outside map[string]int
	lost            uint64
	isThrottled     bool
}

func (s *sampler) until(ctx context.Context) tally {
	t, began := tally{inside: map[string]int{}, outside: map[string]int{}}, time.Now()
	drain := func(each func(uint32, []byte)) {
		for _, r := range s.rings {
			r.drain(each)
		}
	}
	drain(func(uint32, []byte) {})
	ticker := time.NewTicker(drainInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		t.span = time.Since(began)
		drain(t.add)
	}
	return t
}

var ownProcess = uint32(os.Getpid())

func (t *tally) add(kind uint32, body []byte) {
	switch kind {
	case unix.PERF_RECORD_LOST:
		t.lost += binary.NativeEndian.Uint64(body[8:])
	case unix.PERF_RECORD_THROTTLE:
		t.isThrottled = true
	case unix.PERF_RECORD_SAMPLE: // process, thread, the number of frames, and the frames from the innermost out
		switch process, chain := binary.NativeEndian.Uint32(body), string(body[16:]); process {
		case ownProcess:
		case 0:
			t.outside[chain]++
		default:
			t.inside[chain]++
		}
	}
}

func (s *sampler) fold(t tally, req Request) record.Samples {
	samples, counts := record.Samples{Span: unit.SecondsOf(t.span)}, map[record.Stack]int{}
	for isInside, chains := range map[bool]map[string]int{true: t.inside, false: t.outside} {
		for chain, n := range chains {
			stack, isBusy := fold(s.frames([]byte(chain)), isInside || !req.OwnOnly)
			if isBusy {
				samples.Busy += n
			}
			if stack != "" {
				counts[stack] += n
			}
		}
	}
	samples.Stacks = record.Fold(counts)
	return samples
}

// frames names a chain, from the outermost frame in.
func (s *sampler) frames(chain []byte) (names []string) {
	for entry := range slices.Chunk(chain, 8) {
		address := binary.NativeEndian.Uint64(entry)
		if int64(address) < 0 && int64(address) >= unix.PERF_CONTEXT_MAX {
			continue // It marks where the kernel's part begins.
		}
		if names != nil {
			address-- // A call that never returns can be its function's last instruction.
		}
		names = append(names, s.symbols.at(address))
	}
	slices.Reverse(names)
	return names
}
