package tool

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

	"tare/internal/unit"
)

// The files of an SSHD and of an SCP, within their folders.
const (
	SSHConfig = "ssh.conf"
	SSHKey    = "key"  // its own private key
	SSHPeer   = "peer" // the other end's public key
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

// KnownHost returns the line by which an SCP trusts a server with this key.
func (k KeyPair) KnownHost() string { return "tare " + k.Public }

// An SSHD lets the holder of one key read files, and run nothing.
type SSHD struct {
	Dir    string
	Listen netip.AddrPort
}

// Args returns the command line, which stays in the foreground.
func (s SSHD) Args() []string { return []string{"sshd", "-D", "-e", "-f", path.Join(s.Dir, SSHConfig)} }

// Env returns variables to add. systemd would make up a locked password for the
// user nobody, which sshd takes as a reason to refuse a key too.
func (SSHD) Env() []string { return []string{"SYSTEMD_NSS_BYPASS_SYNTHETIC=1"} }

// Config returns the text of SSHConfig.
func (s SSHD) Config() string {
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
`, s.Listen, path.Join(s.Dir, SSHKey), path.Join(s.Dir, SSHPeer))
}

// An SCP downloads one file from an SSHD and throws it away.
type SCP struct {
	Dir    string
	From   netip.Addr
	To     netip.AddrPort
	User   string
	File   string // its full path on the server
	Cipher string
	Limit  unit.BitRate // 0 is none
}

// Config returns the text of SSHConfig, which takes the place of the user's own.
func (s SCP) Config() string {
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
`, s.To.Addr(), s.To.Port(), s.User, s.From, path.Join(s.Dir, SSHKey), path.Join(s.Dir, SSHPeer))
}

// Args returns the command line. -s asks for SFTP, the default since OpenSSH 9.
func (s SCP) Args() []string {
	args := []string{"scp", "-s", "-F", path.Join(s.Dir, SSHConfig), "-o", "LogLevel=VERBOSE", "-c", s.Cipher}
	if s.Limit > 0 {
		args = append(args, "-l", strconv.Itoa(max(1, int(s.Limit/1024))))
	}
	return append(args, "server:"+s.File, "/dev/null")
}

var sshTotals = regexp.MustCompile(`Transferred: sent \d+, received (\d+) bytes.*\s+Bytes per second: sent [\d.]+, received ([\d.]+)`)

// ReadSCP reads ssh's closing totals. The bytes include the protocol's own.
// The time follows from the rate, as ssh prints it only to a tenth of a second.
func ReadSCP(output string) (Transfer, error) {
	m := sshTotals.FindStringSubmatch(output)
	if m == nil {
		return Transfer{}, fmt.Errorf("scp gave no totals: %.200q", strings.TrimSpace(output))
	}
	bytes, sizeErr := strconv.ParseInt(m[1], 10, 64)
	rate, rateErr := strconv.ParseFloat(m[2], 64)
	if errors.Join(sizeErr, rateErr) != nil {
		return Transfer{}, fmt.Errorf("scp's totals cannot be true: %.200q", m[0])
	}
	return newTransfer(unit.Size(bytes), unit.Seconds(float64(bytes)/rate))
}
