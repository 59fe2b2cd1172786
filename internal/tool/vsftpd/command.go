// Package vsftpd builds the command line and configuration of an FTP server.
package vsftpd

import (
	"fmt"
	"net/netip"
	"path"

	"tare/internal/tool"
)

// The files of a Server, within its folder.
const (
	ConfigFile    = "vsftpd.conf"
	PasswordsFile = "passwords"
)

// User is the only user that a Server knows. It needs no account, and is
// still held to a password.
const User = "anonymous"

// A Server serves the files of Dir's Public folder as the user who starts it.
type Server struct {
	Dir    string
	Listen netip.AddrPort
	// DataPort is for passive transfers. EPSV names no address, so they follow
	// the control connection through a service.
	DataPort uint16
}

// Args returns the command line, which stays in the foreground.
func (s Server) Args() []string { return []string{"vsftpd", path.Join(s.Dir, ConfigFile)} }

// Config returns the text of ConfigFile. Without root there is no chroot, so
// clients are kept in the folder by having no CWD and no name with a slash.
func (s Server) Config() string {
	listen := "listen=YES\nlisten_address="
	if s.Listen.Addr().Is6() {
		listen = "listen=NO\nlisten_ipv6=YES\nlisten_address6="
	}
	return fmt.Sprintf(`%s%s
listen_port=%d
pasv_min_port=%d
pasv_max_port=%[4]d
anon_root=%s
email_password_file=%s
secure_email_list_enable=YES
anonymous_enable=YES
anon_world_readable_only=NO
local_enable=NO
write_enable=NO
port_enable=NO
cmds_allowed=USER,PASS,PWD,EPSV,TYPE,SIZE,RETR,QUIT
deny_file=*/*
background=NO
run_as_launching_user=YES
isolate=NO
isolate_network=NO
seccomp_sandbox=NO
`, listen, s.Listen.Addr(), s.Listen.Port(), s.DataPort, path.Join(s.Dir, tool.Public), path.Join(s.Dir, PasswordsFile))
}
