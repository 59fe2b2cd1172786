package compute

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// closed stands for a file descriptor that is not open.
	closed = -1
	// echoStatus is how the echo program exits.
	echoStatus = 42
)

// echoCode is the whole of this program, for each architecture:
//
//	while (read(0, sp, 8) > 0) write(1, sp, 8);
//	exit_group(42);
//
// A program that is at hand would differ between subjects, as busybox's true
// does from a dynamically linked one, and its start-up would swamp the kernel's part.
var echoCode = map[string]struct {
	machine elf.Machine
	code    any
}{
	"amd64": {elf.EM_X86_64, []byte{
		0x31, 0xc0, // again: xor eax, eax (read)
		0x31, 0xff, // xor edi, edi
		0x48, 0x89, 0xe6, // mov rsi, rsp
		0xba, 8, 0, 0, 0, // mov edx, 8
		0x0f, 0x05, // syscall
		0x48, 0x85, 0xc0, // test rax, rax
		0x7e, 0x0e, // jle end
		0xb8, 1, 0, 0, 0, // mov eax, 1 (write)
		0xbf, 1, 0, 0, 0, // mov edi, 1
		0x0f, 0x05, // syscall
		0xeb, 0xdf, // jmp again
		0xb8, 231, 0, 0, 0, // end: mov eax, 231 (exit_group)
		0xbf, echoStatus, 0, 0, 0, // mov edi, 42
		0x0f, 0x05, // syscall
	}},
	"arm64": {elf.EM_AARCH64, []uint32{
		0xd2800000, // again: mov x0, #0
		0x910003e1, // mov x1, sp
		0xd2800102, // mov x2, #8
		0xd28007e8, // mov x8, #63 (read)
		0xd4000001, // svc #0
		0xf100001f, // cmp x0, #0
		0x540000ad, // b.le end
		0xd2800020, // mov x0, #1
		0xd2800808, // mov x8, #64 (write)
		0xd4000001, // svc #0
		0x17fffff6, // b again
		0xd2800540, // end: mov x0, #42
		0xd2800bc8, // mov x8, #94 (exit_group)
		0xd4000001, // svc #0
	}},
}

// echoImage wraps the code as a static executable.
func echoImage(arch string) ([]byte, error) {
	program, ok := echoCode[arch]
	if !ok {
		return nil, fmt.Errorf("there is no child program for %s: %w", arch, errors.ErrUnsupported)
	}
	const address, headerSize, segmentSize = 0x400000, 64, 56
	size := uint64(headerSize + segmentSize + binary.Size(program.code))
	var image []byte
	for _, part := range []any{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{
				0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT),
			},
			Type: uint16(elf.ET_EXEC), Machine: uint16(program.machine), Version: uint32(elf.EV_CURRENT),
			Entry: address + headerSize + segmentSize,
			Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
		},
		elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: address, Filesz: size,
			Memsz: size, Align: 64 << 10,
		},
		program.code,
	} {
		var err error
		if image, err = binary.Append(image, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	return image, nil
}

// An echo is the program as a file in memory.
type echo struct {
	file *os.File
	path string
	args []string
	attr syscall.ProcAttr
}

func newEcho() (*echo, error) {
	const name = "tare-echo"
	image, err := echoImage(runtime.GOARCH)
	if err != nil {
		return nil, err
	}
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // Kernels before 6.3 lack the flag, and need none.
		fd, err = unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	}
	if err != nil {
		return nil, fmt.Errorf("this machine lets no program run from memory (%w): %w", err, errors.ErrUnsupported)
	}
	written := os.NewFile(uintptr(fd), name)
	defer written.Close()
	if _, err := written.Write(image); err != nil {
		return nil, err
	}
	// Some kernels will not run a file that is open for writing.
	file, err := os.Open(fmt.Sprint("/proc/self/fd/", fd))
	if err != nil {
		return nil, err
	}
	return &echo{file, fmt.Sprint("/proc/self/fd/", file.Fd()), []string{name},
		syscall.ProcAttr{Files: make([]uintptr, 2)}}, nil
}

// start runs the program with that input and output. With its input closed it exits at once.
func (e *echo) start(in, out int) (pid int, err error) {
	e.attr.Files[0], e.attr.Files[1] = uintptr(in), uintptr(out)
	if pid, err = syscall.ForkExec(e.path, e.args, &e.attr); err != nil {
		return 0, fmt.Errorf("start a child: %w", err)
	}
	return pid, nil
}

func (e *echo) close() { _ = e.file.Close() }

func awaitEcho(pid int) error {
	var status unix.WaitStatus
	for {
		switch _, err := unix.Wait4(pid, &status, 0, nil); {
		case err == nil:
			return check("the child's exit status", status.ExitStatus(), echoStatus)
		case !errors.Is(err, unix.EINTR):
			return os.NewSyscallError("wait4", err)
		}
	}
}
