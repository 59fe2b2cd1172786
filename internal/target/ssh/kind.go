// Package ssh makes a subject of one or two hosts that the user's own ssh
// program reaches, with the user's own configuration. It installs nothing there:
// the agent arrives over the session and ends with it. It knows no workloads.
package ssh

import (
	"errors"
	"net/netip"
	"regexp"
	"time"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/vocab"
)

// The options that only say which hosts to use belong to no aspect. Hosts are
// compared by the facts that their agents read, and not by their names.
var (
	clientKey = param.String("client", "the host that makes the load: a name from your ssh configuration, "+
		"user@host or ssh://user@host:port").Check(checkDestination).Required().Private(param.HostName)
	serverKey = param.String("server", "the host that answers it; only network workloads need one").
			Check(checkDestination).Private(param.HostName)
	clientAddressKey = addressKey("client")
	serverAddressKey = addressKey("server")
	configKey        = param.File("config", "an ssh configuration file to use in place of ~/.ssh/config")
	dirKey           = param.String("dir", "a folder on the client, on the disk to measure").
				Private(param.FilePath).About(param.Storage)
)

// Kinds lists the one kind of this package.
func Kinds() []target.Kind {
	return []target.Kind{{
		Name: "ssh", Summary: "real hosts, reached with your own ssh program",
		Options: param.List(clientKey, serverKey, clientAddressKey, serverAddressKey, moreClientsKey,
			moreAddressesKey, configKey, dirKey, target.Ports, target.MaxLoad, target.SSBD),
		Describe: describe, Preview: preview, Open: open, Doctor: doctor, Clean: clean,
	}}
}

// destination lets neither the user nor the host start with a dash, and holds
// nothing that a shell would act on where a ProxyCommand repeats them.
var destination = regexp.MustCompile(
	`^(ssh://)?(\w[\w.-]*@)*(\w[\w.-]*(:\d+)?|[0-9A-Fa-f:.]+|\[[0-9A-Fa-f:.]+\](:\d+)?)$`)

func checkDestination(text string) error {
	if !destination.MatchString(text) {
		return errors.New("want a host such as db1, admin@db1.example.com or ssh://admin@192.0.2.7:2222; " +
			"ssh's own options go in its configuration, or in config=")
	}
	return nil
}

func parseAddress(text string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(text)
	addr = addr.Unmap()
	if err != nil || !addr.IsGlobalUnicast() && !addr.IsLoopback() || addr.Zone() != "" {
		return addr, errors.New("want one of the host's own IP addresses, such as 192.0.2.7, and no link-local one")
	}
	return addr, nil
}

func addressKey(role string) param.Key[netip.Addr] {
	return param.New(role+"-address", "address",
		"the "+role+"'s address on the network to measure; if left out, the one that ssh reaches",
		parseAddress, func(addr netip.Addr) param.Value { return param.Text(addr.String()) }).Private(param.Address)
}

func describe(options param.Values) (target.Description, error) {
	p := target.Description{
		Offers: []target.Capability{target.HasCompute},
		Bare:   true, Remote: true, Duration: 500 * time.Millisecond, Warmup: 100 * time.Millisecond,
		NodeChoice: clientKey.Of(options) + " " + serverKey.Of(options),
	}
	if dirKey.Of(options) != "" {
		p.Offers = append(p.Offers, target.HasStorage)
	}
	if serverKey.Of(options) != "" {
		p.Offers, p.Paths = append(p.Offers, target.HasNetwork, target.HasNodes), []vocab.Path{vocab.Host}
	} else if serverAddressKey.Of(options).IsValid() {
		return p, errors.New("server-address= needs server=")
	}
	return p, checkMoreClients(options)
}
