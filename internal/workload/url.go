package workload

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"tare/internal/param"
)

// URLKey is the parameter of a kind that can load the user's own server. Subjects take it too. The plan then
// gives each cell a whole URL, and the workload keeps only what all have in common, so that their results match.
var URLKey = param.New("url", "URL",
	"your own server; or a path, on the url= of each subject; $NAME is a secret from tare's environment",
	parseURL, func(u URL) param.Value { return param.Text(u.String()) }).
	OrWords(subjectsURL).Private(param.URL).Confidential().Examples("http://server.example/")

// SubjectURLKey is that option of subjects.
var SubjectURLKey = param.New(URLKey.Name(), "URL", "this subject's own server, for the workload http",
	parseURL, func(u URL) param.Value { return param.Text(u.String()) }).
	Check(func(u URL) error {
		if !u.IsWhole() {
			return errNoScheme
		}
		return nil
	}).Private(param.URL).Confidential()

// subjectsURL is how the zero URL is written.
const subjectsURL = "subject"

// A URL is one as the user wrote it, with no secret filled in. One that has only a Path stands for that path on
// each subject's URL, and the zero one for each subject's URL as it is.
type URL struct {
	Scheme string
	// Login is "user:password", or empty.
	Login Template
	// Host has any port.
	Host string
	// Path has any query.
	Path Template
}

// IsWhole reports whether it names a server.
func (u URL) IsWhole() bool { return u.Host != "" }

// On returns the URL that u stands for on a subject that has this one.
func (u URL) On(subject URL) URL {
	subject.Path = cmp.Or(u.Path, subject.Path)
	return subject
}

func (u URL) String() string {
	switch {
	case !u.IsWhole():
		return cmp.Or(string(u.Path), subjectsURL)
	case u.Login != "":
		return fmt.Sprintf("%s://%s@%s%s", u.Scheme, u.Login, u.Host, u.Path)
	}
	return fmt.Sprintf("%s://%s%s", u.Scheme, u.Host, u.Path)
}

// Server returns the name or address, and the port.
func (u URL) Server() (host string, port uint16) {
	parts := &url.URL{Host: u.Host}
	number, _ := strconv.ParseUint(cmp.Or(parts.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]),
		10, 17)
	if number > 65535 {
		number = 0
	}
	return parts.Hostname(), uint16(number)
}

var (
	urlParts    = regexp.MustCompile(`(?s)^(?:((?i)https?)://(?:([^/?#]*)@)?([^/?#]+))?([/?][^#]*)?(?:#.*)?$`)
	hostAndPort = regexp.MustCompile(`^(\w[\w.-]*|\[[[:xdigit:]:.]+\])(:\d+)?$`)

	errNoScheme = errors.New("want a URL such as http://shop.prod/health or https://192.0.2.7:8443/")
)

// parseURL does not use url.Parse, which would escape a template's braces and repeat the text in its errors.
func parseURL(text string) (URL, error) {
	if strings.EqualFold(text, subjectsURL) {
		return URL{}, nil
	}
	m := urlParts.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil || m[3] == "" && !strings.HasPrefix(m[4], "/") {
		return URL{}, errNoScheme
	}
	u := URL{Scheme: strings.ToLower(m[1]), Login: Template(m[2]), Host: strings.ToLower(m[3]), Path: Template(m[4])}
	if !strings.HasPrefix(m[4], "/") {
		u.Path = "/" + u.Path
	}
	if strings.ContainsFunc(u.String(), func(r rune) bool { return r <= ' ' || r == 0x7f }) {
		return URL{}, errors.New("it holds a space or a control character; write a space as %20")
	}
	return u, cmp.Or(u.checkHost(), u.checkSecrets())
}

func (u URL) checkHost() error {
	host, port := u.Server()
	_, notAddress := netip.ParseAddr(host)
	if u.IsWhole() && (!hostAndPort.MatchString(u.Host) || port == 0 || u.Host[0] == '[' && notAddress != nil) {
		return errors.New("want a host in ASCII or an address, with no variable, and any port from 1 to 65535")
	}
	return nil
}

// checkSecrets refuses what would be saved with the run, and probably should not be.
func (u URL) checkSecrets() error {
	user, password, hasPassword := strings.Cut(string(u.Login), ":")
	if !hasPassword {
		password = user
	}
	if u.Login != "" && !Template(password).IsOneSecret() {
		return errors.New("its login would be saved with the run; " +
			"take it from tare's environment, in single quotes: 'https://$LOGIN:$PASSWORD@host/'")
	}
	_, query, _ := strings.Cut(string(u.Path), "?")
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); value != "" {
			if err := CheckNotSecret("the query's", name, "=", Template(value)); err != nil {
				return err
			}
		}
	}
	return nil
}
