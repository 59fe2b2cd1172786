package importer

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"tare/internal/record"
	"tare/internal/text"
	"tare/internal/tool/knb"
	"tare/internal/tool/output"
)

const (
	gzipMagic = "\x1f\x8b"
	zipMagic  = "PK\x03\x04"

	// maxUnpacked bounds what one file unpacks to. A run file that is not compressed has no limit.
	maxUnpacked = 512 << 20
	// maxMembers bounds the files in an archive. knb writes about 35.
	maxMembers = 1000
)

// tarEnd is the two empty blocks that close an archive.
var tarEnd = string(make([]byte, 1024))

// unpack gives a file as text, without its layer of gzip if it has one.
// What is unpacked is taken from room.
func unpack(r io.Reader, room *int) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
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
	return text.NewReader(&gzipReader{unzipped, room}), nil
}

// A gzipReader fails at its limit. Were it to end there, it would pass for a run that was killed.
type gzipReader struct {
	unzipped io.Reader
	room     *int
}

func (g *gzipReader) Read(p []byte) (int, error) {
	n, err := g.unzipped.Read(p)
	*g.room -= n
	switch {
	case *g.room < 0:
		return 0, fmt.Errorf("once unpacked, larger than the limit of %d MiB; unpack it first", maxUnpacked>>20)
	case err != nil && !errors.Is(err, io.EOF):
		return n, fmt.Errorf("damaged gzip data: %w", err)
	}
	return n, err
}

func isTar(content string) bool { return len(content) > 262 && content[257:262] == "ustar" }

// readArchive reads the run files in a tar archive, or else knb's results.
// Nothing in it is run or written to disk.
func readArchive(name, content string, room *int) (contents, error) {
	var runs []*record.Run
	var skips []record.Skip
	ofKnb := knb.NewArchive()
	err := eachMember(name, content, func(member string, data []byte) error {
		file := name + "/" + member
		in, isRunFile, err := open(file, bytes.NewReader(data), room)
		if err != nil {
			return err
		}
		if isRunFile || hasRunFileName(member) && !startsWithJSON(in) {
			run, err := record.Skim(file, in)
			runs = append(runs, run)
			return err
		}
		skips = append(skips, record.Skip{File: file, Reason: "only run files are read in an archive; unpack it"})
		if err := ofKnb.ReadMember(path.Base(member), string(data)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return contents{}, err
	}
	if len(runs) > 0 {
		runs[0].Skips = append(runs[0].Skips, skips...)
		return contents{runs: runs}, nil
	}
	var found output.Results
	ofKnb.AddTo(&found)
	if found.Len() == 0 {
		found = unrelated(errors.New("an archive, but with no run file and none of knb's results; " +
			"unpack it and give the folder"))
	}
	return contents{Results: found}, nil
}

// eachMember visits the files of a tar archive, except hidden ones.
func eachMember(name, content string, visit func(member string, data []byte) error) error {
	archive, room := tar.NewReader(strings.NewReader(content)), int64(maxSize)
	for range maxMembers + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The reader takes an archive that is cut between two members for a whole one.
			if !strings.HasSuffix(content, tarEnd) {
				return fmt.Errorf("%s: damaged archive: it is cut short", name)
			}
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: damaged archive: %w", name, err)
		}
		// A sparse member is larger than it looks.
		room -= header.Size
		if room < 0 {
			return fmt.Errorf("%s: %w", name, errTooLarge)
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			return fmt.Errorf("%s: damaged archive: %w", name, err)
		}
		if header.FileInfo().Mode().IsRegular() && !strings.HasPrefix(path.Base(header.Name), ".") {
			if err := visit(text.Escape(path.Clean(header.Name)), data); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("%s: an archive with more than the limit of %d files", name, maxMembers)
}
