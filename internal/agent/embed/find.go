// Package embed finds a static agent to send to another machine, and gives the
// shell command that receives and starts it. The target provides the
// connection. Every binary found here is started as "BINARY agent".
package embed

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A Binary is a statically linked Linux program that holds the agent.
type Binary struct {
	Data   []byte
	SHA256 string // of Data, in lower-case hex, as sha256sum prints it
	Source string // where it came from, for messages
}

// Find returns an agent for Linux on arch, which is Go's name for it ("amd64")
// or that of uname -m ("x86_64"). It takes the file named by explicit if there
// is one, else the agent embedded by the Makefile, else the running program. An
// explicit file that does not fit is an error, and is never replaced.
func Find(explicit, arch string) (Binary, error) {
	return finder{embedded: embedded, self: os.Executable}.find(explicit, arch)
}

// Embedded returns the agent for Linux on arch that the Makefile has embedded, or fails with fs.ErrNotExist.
func Embedded(arch string) ([]byte, error) { return unpack(embedded, arch) }

type finder struct {
	embedded fs.FS
	self     func() (string, error)
}

func (f finder) find(explicit, arch string) (Binary, error) {
	p, err := platformOf(arch)
	if err != nil {
		return Binary{}, err
	}
	if explicit != "" {
		binary, err := fromFile(explicit, p)
		if err != nil {
			return Binary{}, fmt.Errorf("use --agent %s: %w; make one in tare's source folder with: %s",
				explicit, err, p.buildCommand())
		}
		return binary, nil
	}
	binary, err := f.fromEmbedded(p)
	if !errors.Is(err, fs.ErrNotExist) {
		return binary, err
	}
	if binary, err = f.fromSelf(p); err != nil {
		return Binary{}, fmt.Errorf("find an agent for linux/%s: this build of tare embeds none, "+
			"and cannot send itself (%w); in tare's source folder run %s", p.goarch, err, p.remedy())
	}
	return binary, nil
}

func (f finder) fromEmbedded(p platform) (Binary, error) {
	data, err := unpack(f.embedded, p.goarch)
	if err == nil {
		err = p.check(data)
	}
	if err != nil {
		return Binary{}, fmt.Errorf("read the embedded agent for linux/%s: %w", p.goarch, err)
	}
	return newBinary(data, "embedded"), nil
}

func (f finder) fromSelf(p platform) (Binary, error) {
	path, err := f.self()
	if err != nil {
		return Binary{}, err
	}
	return fromFile(path, p)
}

func fromFile(path string, p platform) (Binary, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Binary{}, err
	}
	if !info.Mode().IsRegular() {
		return Binary{}, errors.New("it is not a regular file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Binary{}, err
	}
	if err := p.check(data); err != nil {
		return Binary{}, err
	}
	return newBinary(data, path), nil
}

func newBinary(data []byte, source string) Binary {
	sum := sha256.Sum256(data)
	return Binary{Data: data, SHA256: hex.EncodeToString(sum[:]), Source: source}
}

func unpack(files fs.FS, arch string) ([]byte, error) {
	packed, err := fs.ReadFile(files, "embedded/linux-"+arch+".gz")
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
