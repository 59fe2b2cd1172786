// Package nginx builds the command line and configuration of a web server.
package nginx

import (
	"fmt"
	"net/netip"
	"path"

	"tare/internal/tool"
	"tare/internal/tool/openssl"
)

// The files of a Server, within its folder.
const (
	ConfigFile    = "nginx.conf"
	PasswordsFile = "passwords"
)

// A Server serves the files of Dir's Public folder, and writes only in Dir.
type Server struct {
	Dir    string
	Listen netip.AddrPort
	// Login, if set, is demanded of every request.
	Login tool.Login
	// TLS makes it speak TLS 1.3 only, with the openssl.IdentityFile in Dir.
	TLS bool
	// Copy sends a file in one write with its headers. For a small one that is
	// quicker than sendfile.
	Copy bool
	// Workers is the number of processes that answer; 0 is one.
	Workers int
}

// Args returns the command line, which stays in the foreground.
func (s Server) Args() []string {
	return []string{"nginx", "-p", s.Dir, "-e", "stderr", "-c", path.Join(s.Dir, ConfigFile)}
}

// Passwords returns the text of PasswordsFile.
func (s Server) Passwords() string { return s.Login.User + ":{PLAIN}" + s.Login.Password + "\n" }

// Config returns the text of ConfigFile. Only a master that is root heeds the
// user line, without which its worker could not enter the private folder.
func (s Server) Config() string {
	auth := "auth_basic off;"
	if s.Login != (tool.Login{}) {
		auth = "auth_basic tare; auth_basic_user_file " + PasswordsFile + ";"
	}
	sendfile, options := "on", ""
	if s.Workers > 1 {
		options = " reuseport" // Otherwise the first to wake would take all the connections.
	}
	if s.Copy {
		sendfile = "off"
	}
	if s.TLS {
		options += fmt.Sprintf(" ssl; ssl_protocols TLSv1.3; ssl_session_tickets off; "+
			"ssl_certificate %[1]s; ssl_certificate_key %[1]s", openssl.IdentityFile)
	}
	return fmt.Sprintf(`daemon off;
user root root;
worker_processes %d;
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
`, max(s.Workers, 1), sendfile, s.Listen, options, tool.Public, auth)
}
