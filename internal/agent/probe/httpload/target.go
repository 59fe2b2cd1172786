package httpload

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tare/internal/agent/probe/ask"
)

// A Target is a request to the user's own server, and what counts as a good reply to it.
// Path, Headers and Body may hold secrets: they go to the agent, and into no message or file.
type Target struct {
	// Secure, Host, Port and Path are the parts of the URL. Host is a name or an address, and Path has the query.
	Secure bool
	Host   string
	Port   uint16
	Path   string

	Method  string
	Headers []Header
	Body    []byte
	// Statuses are those of a good reply. Empty is any from 200 to 299.
	Statuses []int
	// CA holds, in PEM, the certificates to trust. SystemCA adds those of the client's machine.
	CA       string
	SystemCA bool
	// ServerName is the name to ask for and to verify in TLS. Empty is that of the Host header.
	ServerName string
}

// A TargetRequest is one trial of the client against a Target.
type TargetRequest struct {
	ask.Spec
	Target    Target
	KeepAlive bool
	// ReplyBytes is how long replies may be on average. Longer ones end the trial at once; 0 is no limit.
	ReplyBytes int64
}

// A Header is one line of a request's head.
type Header struct{ Name, Value string }

// Check refuses a header that would not be exactly one line, or would change how the request is framed.
// Its error never holds the value.
func (h Header) Check() error {
	switch {
	case !IsToken(h.Name):
		return errors.New("a header's name is letters, digits and dashes, as in X-Request-Id: 7")
	case strings.ContainsFunc(h.Value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		return fmt.Errorf("the value of the header %s holds a line break or another control character", h.Name)
	case slices.Contains([]string{"content-length", "transfer-encoding", "upgrade"}, strings.ToLower(h.Name)):
		return fmt.Errorf("the header %s cannot be given, as tare frames the request itself", h.Name)
	case strings.EqualFold(h.Name, "connection"):
		return errors.New("the header Connection follows from keep-alive=, so give that instead")
	}
	return nil
}

// IsToken reports whether text can be a method or the name of a header (RFC 9110, section 5.6.2).
func IsToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// Header returns the value of the first header of that name, if there is one.
func (t Target) Header(name string) (string, bool) {
	i := slices.IndexFunc(t.Headers, func(h Header) bool { return strings.EqualFold(h.Name, name) })
	if i < 0 {
		return "", false
	}
	return t.Headers[i].Value, true
}

// authority is what the Host header says.
func (t Target) authority() string {
	if given, ok := t.Header("Host"); ok {
		return given
	}
	usual := ":80"
	if t.Secure {
		usual = ":443"
	}
	return strings.TrimSuffix(net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))), usual)
}

// Message returns the request as it is sent.
func (t Target) Message(keepAlive bool) ([]byte, error) {
	if !IsToken(t.Method) || strings.ContainsFunc(t.Path+t.Host, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the method or the URL holds a space or a character that is not ASCII")
	}
	message := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\n", t.Method, cmp.Or(t.Path, "/"), t.authority())
	for _, h := range t.Headers {
		if err := h.Check(); err != nil {
			return nil, err
		}
		if !strings.EqualFold(h.Name, "Host") {
			message = fmt.Appendf(message, "%s: %s\r\n", h.Name, h.Value)
		}
	}
	for _, usual := range []Header{{"User-Agent", "tare"}, {"Accept", "*/*"}} {
		if _, given := t.Header(usual.Name); !given {
			message = fmt.Appendf(message, "%s: %s\r\n", usual.Name, usual.Value)
		}
	}
	if len(t.Body) > 0 || slices.Contains([]string{"POST", "PUT", "PATCH"}, t.Method) {
		message = fmt.Appendf(message, "Content-Length: %d\r\n", len(t.Body))
	}
	if !keepAlive {
		message = append(message, "Connection: close\r\n"...)
	}
	return append(append(message, "\r\n"...), t.Body...), nil
}

// Accepts reports whether a reply with this status is good.
func (t Target) Accepts(status int) bool {
	return len(t.Statuses) == 0 && status/100 == 2 || slices.Contains(t.Statuses, status)
}

// IsIdempotent reports whether the request may be sent again where a kept connection
// closed before any of the reply came (RFC 9110, section 9.2.2).
func (t Target) IsIdempotent() bool {
	return slices.Contains([]string{"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"}, t.Method)
}

// TLS returns the client's configuration, or nil for no TLS. Every handshake is a full one.
func (t Target) TLS() (config *tls.Config, err error) {
	if !t.Secure {
		return config, nil
	}
	roots := x509.NewCertPool()
	if t.SystemCA {
		if system, err := x509.SystemCertPool(); err == nil {
			roots = system
		}
	}
	if t.CA != "" && !roots.AppendCertsFromPEM([]byte(t.CA)) {
		return nil, errors.New("the CA is not a certificate in PEM")
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12, RootCAs: roots, NextProtos: []string{"http/1.1"}, SessionTicketsDisabled: true,
		ServerName: cmp.Or(t.ServerName, (&url.URL{Host: t.authority()}).Hostname()),
	}, nil
}

// Resolve looks the host up on this machine, and returns its addresses in the order in which to try them.
func (t Target) Resolve(ctx context.Context) ([]netip.AddrPort, error) {
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", t.Host)
	found := make([]netip.AddrPort, len(addrs))
	for i, addr := range addrs {
		found[i] = netip.AddrPortFrom(addr.Unmap(), t.Port)
	}
	return found, err
}
