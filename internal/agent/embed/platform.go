package embed

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"strings"
)

// A platform is a processor that Kubernetes is released for.
type platform struct {
	goarch, uname string
	machine       elf.Machine
	embedded      bool // whether the Makefile embeds an agent for it
}

var platforms = []platform{
	{"amd64", "x86_64", elf.EM_X86_64, true},
	{"arm64", "aarch64", elf.EM_AARCH64, true},
	{"ppc64le", "ppc64le", elf.EM_PPC64, false},
	{"s390x", "s390x", elf.EM_S390, false},
}

func platformOf(arch string) (platform, error) {
	var known []string
	for _, p := range platforms {
		if arch == p.goarch || arch == p.uname {
			return p, nil
		}
		known = append(known, p.goarch)
	}
	return platform{}, fmt.Errorf("find an agent for architecture %q: want one of %s", arch, strings.Join(known, ", "))
}

// check says why a program would not start in an empty container on p.
func (p platform) check(program []byte) error {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil || file.Type != elf.ET_EXEC && file.Type != elf.ET_DYN {
		return errors.New("it is not a Linux program")
	}
	if file.Machine != p.machine {
		return fmt.Errorf("it is built for %s, not %s", machineName(file.Machine), p.goarch)
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			return errors.New("it is dynamically linked")
		}
	}
	return nil
}

func machineName(machine elf.Machine) string {
	for _, p := range platforms {
		if p.machine == machine {
			return p.goarch
		}
	}
	return machine.String()
}

func (p platform) buildCommand() string {
	return fmt.Sprintf("CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -o tare-agent ./cmd/tare-agent", p.goarch)
}

func (p platform) remedy() string {
	byHand := fmt.Sprintf("`%s` and pass --agent tare-agent", p.buildCommand())
	if p.embedded {
		return "`make install`, or " + byHand
	}
	return byHand
}
