package ipvs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"tare/internal/target/lab/netns"
)

// The numbers of linux/ip_vs.h.
const (
	newService, newDestination = 1, 5

	attrService, attrDestination = 1, 2

	serviceFamily, serviceProtocol, serviceAddr, servicePort        = 1, 2, 3, 4
	serviceScheduler, serviceFlags, serviceTimeout, serviceNetmask  = 6, 7, 8, 9
	backendAddr, backendPort, backendMethod, backendWeight          = 1, 2, 3, 4
	backendUpperThreshold, backendLowerThreshold, methodTranslation = 5, 6, 0
)

// A Service has one backend, which listens on the same port.
type Service struct {
	Protocol uint8
	At       netip.AddrPort
	Backend  netip.Addr
}

// Add creates round-robin services that translate addresses.
func Add(ns *netns.Namespace, services []Service) error {
	return ns.Generic("IPVS", func(send netns.Send) error {
		for _, s := range services {
			if err := s.add(send); err != nil {
				return fmt.Errorf("add IPVS service %s: %w", s.At, err)
			}
		}
		return nil
	})
}

func (s Service) add(send netns.Send) error {
	port := binary.BigEndian.AppendUint16(nil, s.At.Port())
	service := netns.Nest(attrService,
		netns.Number(serviceFamily, uint16(unix.AF_INET)), netns.Number(serviceProtocol, uint16(s.Protocol)),
		netns.Bytes(serviceAddr, anyFamily(s.At.Addr())), netns.Bytes(servicePort, port),
		netns.Bytes(serviceScheduler, []byte("rr\x00")), netns.Bytes(serviceFlags, make([]byte, 8)),
		netns.Number(serviceTimeout, uint32(0)), netns.Number(serviceNetmask, ^uint32(0)))
	if err := send(newService, service); err != nil {
		return err
	}
	return send(newDestination, service, netns.Nest(attrDestination,
		netns.Bytes(backendAddr, anyFamily(s.Backend)), netns.Bytes(backendPort, port),
		netns.Number(backendMethod, uint32(methodTranslation)), netns.Number(backendWeight, uint32(1)),
		netns.Number(backendUpperThreshold, uint32(0)), netns.Number(backendLowerThreshold, uint32(0))))
}

// anyFamily pads an IPv4 address to the size of union nf_inet_addr.
func anyFamily(addr netip.Addr) []byte { return append(addr.AsSlice(), make([]byte, 12)...) }

// Bytes returns what all services have carried, in both directions.
func Bytes(ns *netns.Namespace) (int64, error) {
	// The totals elsewhere are brought up to date only every two seconds.
	table, err := ns.ReadProc("ip_vs_stats_percpu")
	if err != nil {
		return 0, err
	}
	return sumBytes(table)
}

// sumBytes adds up the rows of the CPUs, which come before the row "~" of
// totals. Their last two columns are bytes in and out, in hexadecimal.
func sumBytes(table string) (int64, error) {
	var total int64
	inRows := false
	for line := range strings.Lines(table) {
		switch fields := strings.Fields(line); {
		case len(fields) != 6:
		case fields[0] == "CPU":
			inRows = true
		case inRows && fields[0] == "~":
			return total, nil
		case inRows:
			for _, field := range fields[4:] {
				n, err := strconv.ParseInt(field, 16, 64)
				if err != nil {
					return 0, fmt.Errorf("read IPVS statistics: %w", err)
				}
				total += n
			}
		}
	}
	return 0, errors.New("read IPVS statistics: found no table of CPUs")
}
