package importer

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"tare/internal/text"
	"tare/internal/tool/knb"
	"tare/internal/tool/output"
)

const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"

	// maxUnpacked bounds a compressed run file. One that is not compressed has no limit.
	maxUnpacked = 512 << 20
	// maxMembers bounds the files in an archive. knb writes about 35.
	maxMembers = 1000
)

// unpack gives a file as text, without its layer of gzip if it has one.
func unpack(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) != gzipMagic {
		return text.NewReader(buffered), nil
	}
	unzipped, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, fmt.Errorf("damaged gzip data: %w", err)
	}
	return text.NewReader(&gzipReader{unzipped, maxUnpacked}), nil
}

// A gzipReader fails at its limit. Were it to end there, it would pass for a run that was killed.
type gzipReader struct {
	unzipped io.Reader
	room     int
}

func (g *gzipReader) Read(p []byte) (int, error) {
	n, err := g.unzipped.Read(p)
	g.room -= n
	switch {
	case g.room < 0:
		return 0, fmt.Errorf("once unpacked, larger than the limit of %d MiB; unpack it first", maxUnpacked>>20)
	case err != nil && !errors.Is(err, io.EOF):
		return n, fmt.Errorf("damaged gzip data: %w", err)
	}
	return n, err
}

func isTar(content string) bool { return len(content) > 262 && content[257:262] == "ustar" }

// readArchive reads a tar archive, which only knb writes. Nothing in it is run or written to disk.
func readArchive(content string, out *output.Results) error {
	run := knb.NewArchive()
	archive, room := tar.NewReader(strings.NewReader(content)), int64(maxSize)
	for range maxMembers + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return run.AddTo(out)
		}
		if err != nil {
			return output.Damaged("damaged archive: %w", err)
		}
		// A sparse member is larger than it looks.
		room -= header.Size
		if room < 0 {
			return fmt.Errorf("once unpacked, larger than the limit of %d MiB", maxSize>>20)
		}
		member, err := io.ReadAll(archive)
		if err != nil {
			return output.Damaged("damaged archive: %w", err)
		}
		if err := run.ReadMember(path.Base(header.Name), string(member)); err != nil {
			return err
		}
	}
	return fmt.Errorf("an archive with more than the limit of %d files", maxMembers)
}
