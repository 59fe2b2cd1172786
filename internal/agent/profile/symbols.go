package profile

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// symbols are the kernel's functions, in the order of their addresses.
type symbols []symbol

type symbol struct {
	address uint64
	name    string
}

var errHidden = errors.New("the kernel hides the addresses of its symbols")

// readSymbols reads /proc/kallsyms.
func readSymbols(r io.Reader) (symbols, error) {
	var all symbols
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		fields := strings.Fields(lines.Text()) // address, type, name and any module
		if len(fields) < 3 || !strings.Contains("tTwW", fields[1]) || strings.HasPrefix(fields[2], "__pfx_") {
			continue
		}
		if address, err := strconv.ParseUint(fields[0], 16, 64); err == nil && address != 0 {
			all = append(all, symbol{address, plainName(fields[2])})
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, errHidden
	}
	slices.SortStableFunc(all, func(a, b symbol) int { return cmp.Compare(a.address, b.address) })
	return all, nil
}

// plainName drops what the compiler adds, as in tcp_ack.isra.0. An eBPF program's name is its owner's, and goes too.
func plainName(name string) string {
	if strings.HasPrefix(name, "bpf_prog_") && len(name) >= len("bpf_prog_")+16 {
		if _, err := strconv.ParseUint(name[len("bpf_prog_"):][:16], 16, 64); err == nil {
			return "bpf_prog"
		}
	}
	name, _, _ = strings.Cut(name, ".")
	return cmp.Or(strings.Clone(name), unknownFrame)
}

const unknownFrame = "[unknown]"

// at names the function that holds an address. The kernel lists no sizes, and none is this long.
func (s symbols) at(address uint64) string {
	const longest = 128 << 10
	i := sort.Search(len(s), func(i int) bool { return s[i].address > address }) - 1
	if i < 0 || address-s[i].address > longest {
		return unknownFrame
	}
	return s[i].name
}
