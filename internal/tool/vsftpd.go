package tool

import (
	"fmt"
	"net/netip"
	"path"
)

// The files of a Vsftpd, within its folder.
const (
	VsftpdConfig    = "vsftpd.conf"
	VsftpdPasswords = "passwords"
)

// VsftpdUser is the only user that a Vsftpd knows. It needs no account, and is
// still held to a password.
const VsftpdUser = "anonymous"

// A Vsftpd serves the files of Dir's Public folder as the user who starts it.
type Vsftpd struct {
	Dir    string
	Listen netip.AddrPort
	// DataPort is for passive transfers. EPSV names no address, so they follow
	// the control connection through a service.
	DataPort uint16
}

// Args returns the command line, which stays in the foreground.
func (v Vsftpd) Args() []string { return []string{"vsftpd", path.Join(v.Dir, VsftpdConfig)} }

// Config returns the text of VsftpdConfig. Without root there is no chroot, so
// clients are kept in the folder by having no CWD and no name with a slash.
func (v Vsftpd) Config() string {
	listen := "listen=YES\nlisten_address="
	if v.Listen.Addr().Is6() {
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
`, listen, v.Listen.Addr(), v.Listen.Port(), v.DataPort, path.Join(v.Dir, Public), path.Join(v.Dir, VsftpdPasswords))
}
