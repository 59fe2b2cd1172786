package tool

import (
	"fmt"
	"net/netip"
	"path"
)

// The files of an Nginx, within its folder.
const (
	NginxConfig    = "nginx.conf"
	NginxPasswords = "passwords"
)

// Public is the folder, within a server's own, whose files it serves.
const Public = "public"

// An Nginx serves the files of Dir's Public folder, and writes only in Dir.
type Nginx struct {
	Dir    string
	Listen netip.AddrPort
	// Login, if set, is demanded of every request.
	Login Login
	// TLS makes it speak TLS 1.3 only, with the IdentityFile in Dir.
	TLS bool
	// Copy sends a file in one write with its headers. For a small one that is
	// quicker than sendfile.
	Copy bool
}

// Args returns the command line, which stays in the foreground.
func (n Nginx) Args() []string {
	return []string{"nginx", "-p", n.Dir, "-e", "stderr", "-c", path.Join(n.Dir, NginxConfig)}
}

// Passwords returns the text of NginxPasswords.
func (n Nginx) Passwords() string { return n.Login.User + ":{PLAIN}" + n.Login.Password + "\n" }

// Config returns the text of NginxConfig. Only a master that is root heeds the
// user line, without which its worker could not enter the private folder.
func (n Nginx) Config() string {
	auth := "auth_basic off;"
	if n.Login != (Login{}) {
		auth = "auth_basic tare; auth_basic_user_file " + NginxPasswords + ";"
	}
	sendfile, ssl := "on", ""
	if n.Copy {
		sendfile = "off"
	}
	if n.TLS {
		ssl = fmt.Sprintf(" ssl; ssl_protocols TLSv1.3; ssl_session_tickets off; ssl_certificate %[1]s; ssl_certificate_key %[1]s", IdentityFile)
	}
	return fmt.Sprintf(`daemon off;
user root root;
worker_processes 1;
pid nginx.pid;
lock_file nginx.lock;
error_log stderr;
events { worker_connections 4096; }
http {
	access_log off;
	sendfile %s;
	open_file_cache max=16;
	keepalive_requests 1000000000;
	default_type application/octet-stream;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	server {
		listen %s backlog=4096%s;
		root %s;
		%s
	}
}
`, sendfile, n.Listen, ssl, Public, auth)
}
