package server

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// listeners names the sockets that wait at an address, as /proc/PID/fd does.
func listeners(at netip.AddrPort, udp bool) ([]string, error) {
	table := "/proc/net/tcp"
	if udp {
		table = "/proc/net/udp"
	}
	// The socket is most likely of the address's own family.
	tables := []string{table, table + "6"}
	if at.Addr().Is6() {
		slices.Reverse(tables)
	}
	for _, table := range tables {
		sockets, err := scanSockets(table, at, udp)
		if len(sockets) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return sockets, err
		}
	}
	return nil, nil
}

// scanSockets stops where the listeners end, once it has found one. Linux lists
// them first, and a connection test leaves many thousands of rows after them.
func scanSockets(table string, at netip.AddrPort, udp bool) (sockets []string, err error) {
	const localColumn, stateColumn, inodeColumn, tcpListen = 1, 3, 9, "0A"
	file, err := os.Open(table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	wanted := []string{kernelAddr(at.Addr().AsSlice(), at.Port()), kernelAddr(make([]byte, 16), at.Port())}
	if at.Addr().Is4() {
		mapped := at.Addr().As16()
		wanted = append(wanted, kernelAddr(mapped[:], at.Port()), kernelAddr(make([]byte, 4), at.Port()))
	}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		row := strings.Fields(lines.Text())
		switch waits := len(row) > inodeColumn && (udp || row[stateColumn] == tcpListen); {
		case waits && slices.Contains(wanted, row[localColumn]):
			sockets = append(sockets, "socket:["+row[inodeColumn]+"]")
		case !waits && len(sockets) > 0:
			return sockets, nil
		}
	}
	return sockets, lines.Err()
}

// kernelAddr writes an address as the tables do: in words of the machine's byte order.
func kernelAddr(addr []byte, port uint16) string {
	var text strings.Builder
	for word := range slices.Chunk(addr, 4) {
		fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text.String(), port)
}
