package http

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tare/internal/agent"
	"tare/internal/agent/probe/httpload"
	"tare/internal/param"
	"tare/internal/unit"
	"tare/internal/workload"
)

// This file reads the request that goes to the user's own server.

const maxBody = unit.MiB

var (
	methodKey = param.New("method", "text", "with url: GET if left out, or POST with a body", parseMethod, param.Text)
	// Its type is a list of text, so that a number in a suite stays text.
	headersKey = param.Structured[headers]("headers", "with url: $NAME is a secret from tare's environment",
		`[Host: shop.example.com, Authorization: Bearer $TOKEN]`).
		Check(headers.check).Private(param.Headers).Confidential()
	bodyKey     = param.String("body", "with url: the request's body, which is recorded").Confidential()
	bodyFileKey = param.File("body-file", "with url: a file that holds the body")
	statusKey   = param.New("status", "text",
		"with url: the status of a good reply, as 204, 3xx or 200+404 (2xx if left out)",
		parseStatuses, func(s statuses) param.Value { return param.Text(s.String()) })
	caKey  = param.File("ca", "with url: the certificates to trust, in place of the system's").Saved(readCertificates)
	sniKey = param.String("sni", "with url: the name in TLS; if left out, the Host header's or the URL's").
		Private(param.HostName)
)

// requestKeys have a meaning only beside a URL.
func requestKeys() []param.Decl {
	return param.List(methodKey, headersKey, bodyKey, bodyFileKey, statusKey, caKey, sniKey)
}

func parseMethod(text string) (string, error) {
	method := strings.ToUpper(strings.TrimSpace(text))
	if !httpload.IsToken(method) || method == "CONNECT" {
		return "", errors.New("want a method such as GET, HEAD or POST, and not CONNECT")
	}
	return method, nil
}

// statuses are codes such as 204, and classes such as 3xx.
type statuses []string

func parseStatuses(text string) (statuses, error) {
	all := statuses(strings.Split(strings.ToLower(strings.TrimSpace(text)), "+"))
	for _, s := range all {
		if len((statuses{s}).codes()) == 0 {
			return nil, errors.New("want a status from 200 to 599, a class such as 3xx, or several, as in 200+404")
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all))), nil
}

func (s statuses) String() string { return cmp.Or(strings.Join(s, "+"), "2xx") }

func (s statuses) codes() (codes []int) {
	for code := 200; code < 600; code++ {
		if text := strconv.Itoa(code); slices.Contains(s, text) || slices.Contains(s, text[:1]+"xx") {
			codes = append(codes, code)
		}
	}
	return codes
}

// headers are lines of the form "Name: value", in the order of their names.
type headers []string

// UnmarshalJSON takes a line, an object of names and values, or a list of either, as YAML reads [Host: shop].
func (h *headers) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	var all []httpload.Header
	for _, item := range items {
		var line string
		var object map[string]string
		if json.Unmarshal(item, &line) == nil && strings.Contains(line, ":") {
			name, value, _ := strings.Cut(line, ":")
			object = map[string]string{name: value}
		} else if json.Unmarshal(item, &object) != nil {
			return errors.New("each is a name, a colon and a value; quote one that holds a comma or braces")
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			all = append(all, httpload.Header{
				Name: textproto.CanonicalMIMEHeaderKey(name), Value: strings.Trim(object[name], " \t"),
			})
		}
	}
	slices.SortStableFunc(all, func(a, b httpload.Header) int { return strings.Compare(a.Name, b.Name) })
	*h = headers{}
	for _, header := range all {
		*h = append(*h, header.Name+": "+header.Value)
	}
	return nil
}

func (h headers) check() error {
	hosts := 0
	for _, line := range h {
		name, value, _ := strings.Cut(line, ": ")
		err := cmp.Or(httpload.Header{Name: name, Value: value}.Check(),
			workload.CheckNotSecret("the header", name, ": ", workload.Template(value)))
		if err != nil {
			return err
		}
		if name == "Host" {
			if hosts++; hosts > 1 || value == "" {
				return errors.New("want at most one Host, and a name in it")
			}
		}
	}
	return nil
}

// A request is what the parameters say to send, with its secrets looked up and its files read.
type request struct {
	httpload.Target
	url workload.URL
	// headers and statuses are as the user wrote them.
	headers  headers
	statuses statuses
	secrets  []string
}

func readRequest(v param.Values) (*request, error) {
	r := &request{url: workload.URLKey.Of(v), headers: headersKey.Of(v), statuses: statusKey.Of(v)}
	r.Host, r.Port = r.url.Server()
	r.Secure, r.Statuses, r.ServerName = r.url.Scheme == "https", r.statuses.codes(), sniKey.Of(v)
	err := errors.Join(r.readPath(), r.readHeaders(), r.readLogin(), r.readBody(v), r.readCA(v))
	if r.Method = methodKey.Of(v); r.Method == "" && r.Body != nil {
		r.Method = "POST"
	}
	r.Method = cmp.Or(r.Method, "GET")
	return r, err
}

func (r *request) fill(t workload.Template, escape func(string) string) (string, error) {
	text, secrets, err := t.Fill(escape)
	r.secrets = append(r.secrets, secrets...)
	return text, err
}

func asItIs(text string) string { return text }

func (r *request) readPath() error {
	path, _, _ := strings.Cut(string(r.url.Path), "?")
	filledPath, pathErr := r.fill(workload.Template(path), url.PathEscape)
	filledQuery, queryErr := r.fill(r.url.Path[len(path):], url.QueryEscape)
	var ascii strings.Builder
	for _, c := range []byte(filledPath + filledQuery) {
		if c > '~' {
			fmt.Fprintf(&ascii, "%%%02X", c)
		} else {
			ascii.WriteByte(c)
		}
	}
	r.Path = ascii.String()
	return errors.Join(pathErr, queryErr)
}

func (r *request) readHeaders() (err error) {
	for _, line := range r.headers {
		name, template, _ := strings.Cut(line, ": ")
		value, fillErr := r.fill(workload.Template(template), asItIs)
		header := httpload.Header{Name: name, Value: value}
		r.Headers, err = append(r.Headers, header), errors.Join(err, fillErr, header.Check())
	}
	return err
}

// readLogin turns the URL's user and password into basic authentication.
func (r *request) readLogin() error {
	if r.url.Login == "" {
		return nil
	}
	if _, given := r.Header("Authorization"); given {
		return errors.New("the URL's login and the header Authorization would replace each other; give one")
	}
	template, err := url.PathUnescape(string(r.url.Login))
	if err != nil {
		return errors.New("the URL's user has a % that starts no escape")
	}
	if !strings.Contains(template, ":") {
		template += ":"
	}
	login, err := r.fill(workload.Template(template), asItIs)
	encoded := base64.StdEncoding.EncodeToString([]byte(login))
	r.secrets = append(r.secrets, encoded)
	r.Headers = append(r.Headers, httpload.Header{Name: "Authorization", Value: "Basic " + encoded})
	return err
}

func (r *request) readBody(v param.Values) (err error) {
	text, path := bodyKey.Of(v), bodyFileKey.Of(v)
	switch {
	case text != "" && path != "":
		return errors.New("give body= or body-file=, and not both")
	case text != "":
		r.Body = []byte(text)
	case path != "":
		r.Body, err = readBytes(path, maxBody)
	}
	return err
}

func (r *request) readCA(v param.Values) (err error) {
	path := caKey.Of(v)
	switch {
	case path != "":
		r.CA, err = readCertificates(path)
	case r.Secure:
		r.CA, r.SystemCA = ownCertificates(), true
	}
	return err
}

// scrub keeps the secrets out of an error that holds words of the server's or of the far machine's.
func (r *request) scrub(err error) error {
	if err == nil {
		return nil
	}
	if clean := agent.Scrub(err.Error(), r.secrets); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

// String says what is sent, and holds no secret.
func (r *request) String() string {
	text := r.Method + " " + r.url.String()
	var with []string
	for _, line := range r.headers {
		with = append(with, strconv.Quote(line))
	}
	if len(r.Body) > 0 {
		with = append(with, fmt.Sprintf("a body of %d bytes", len(r.Body)))
	}
	if with != nil {
		text += " with " + strings.Join(with, ", ")
	}
	return text
}
