// Package openssh builds the command lines, keys and configurations of sshd and scp, and reads scp's totals.
package openssh

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"tare/internal/tool"
	"tare/internal/unit"
)

// The files of a Server and of a Client, within their folders.
const (
	ConfigFile = "ssh.conf"
	KeyFile    = "key"  // its own private key
	PeerFile   = "peer" // the peer's public key
)

// A KeyPair holds both halves of a key as OpenSSH's files do.
type KeyPair struct{ Private, Public string }

// NewKeyPair makes an Ed25519 key.
func NewKeyPair() (KeyPair, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return KeyPair{}, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return KeyPair{}, err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return KeyPair{}, err
	}
	return KeyPair{string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(key))}, nil
}

// KnownHost returns the line by which a Client trusts a server with this key.
func (k KeyPair) KnownHost() string { return "tare " + k.Public }

// A Server lets the holder of one key read files, and run nothing.
type Server struct {
	Dir    string
	Listen netip.AddrPort
}

// Args returns the command line, which stays in the foreground.
func (s Server) Args() []string {
	return []string{"sshd", "-D", "-e", "-f", path.Join(s.Dir, ConfigFile)}
}

// Env returns variables to add. systemd would make up a locked password for the
// user nobody, which sshd takes as a reason to refuse a key too.
func (Server) Env() []string { return []string{"SYSTEMD_NSS_BYPASS_SYNTHETIC=1"} }

// Config returns the text of ConfigFile.
func (s Server) Config() string {
	return fmt.Sprintf(`ListenAddress %s
HostKey %q
AuthorizedKeysFile %q
AuthenticationMethods publickey
PidFile none
LogLevel ERROR
StrictModes no
UsePAM no
UseDNS no
DisableForwarding yes
PermitTTY no
PermitUserRC no
Subsystem sftp internal-sftp
ForceCommand internal-sftp -R
`, s.Listen, path.Join(s.Dir, KeyFile), path.Join(s.Dir, PeerFile))
}

// A Client downloads one file from a Server and throws it away.
type Client struct {
	Dir    string
	From   netip.Addr
	To     netip.AddrPort
	User   string
	File   string // its full path on the server
	Cipher string
	Limit  unit.BitRate // 0 is none
}

// Config returns the text of ConfigFile, which takes the place of the user's own.
func (c Client) Config() string {
	return fmt.Sprintf(`HostName %s
Port %d
User %q
BindAddress %s
IdentityFile %q
UserKnownHostsFile %q
GlobalKnownHostsFile /dev/null
HostKeyAlias tare
StrictHostKeyChecking yes
UpdateHostKeys no
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
KexAlgorithms curve25519-sha256
Compression no
ConnectTimeout 10
ServerAliveInterval 4
`, c.To.Addr(), c.To.Port(), c.User, c.From, path.Join(c.Dir, KeyFile), path.Join(c.Dir, PeerFile))
}

// Args returns the command line. -s asks for SFTP, the default since OpenSSH 9.
func (c Client) Args() []string {
	args := []string{"scp", "-s", "-F", path.Join(c.Dir, ConfigFile), "-o", "LogLevel=VERBOSE", "-c", c.Cipher}
	if c.Limit > 0 {
		args = append(args, "-l", strconv.Itoa(max(1, int(c.Limit/1024))))
	}
	return append(args, "server:"+c.File, "/dev/null")
}

var totals = regexp.MustCompile(
	`Transferred: sent \d+, received (\d+) bytes.*\s+Bytes per second: sent [\d.]+, received ([\d.]+)`)

// Read reads ssh's closing totals. The bytes include the protocol's own.
// The time follows from the rate, as ssh prints it only to a tenth of a second.
func Read(output string) (tool.Transfer, error) {
	m := totals.FindStringSubmatch(output)
	if m == nil {
		return tool.Transfer{}, fmt.Errorf("scp gave no totals: %.200q", strings.TrimSpace(output))
	}
	bytes, sizeErr := strconv.ParseInt(m[1], 10, 64)
	rate, rateErr := strconv.ParseFloat(m[2], 64)
	if errors.Join(sizeErr, rateErr) != nil {
		return tool.Transfer{}, fmt.Errorf("scp's totals cannot be true: %.200q", m[0])
	}
	return tool.NewTransfer(unit.Size(bytes), unit.Seconds(float64(bytes)/rate))
}
