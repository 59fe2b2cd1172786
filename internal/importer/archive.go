package importer

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"tare/internal/vocab"
)

// maxMembers bounds the files in an archive. knb writes about 35.
const maxMembers = 1000

var (
	knbMember  = regexp.MustCompile(`^knb-client-(tcp|udp)-p2([ps])-[^.]*\.(bw|log)$`)
	knbVersion = regexp.MustCompile(`(?m)^VERSION="?([\w.]+)`)
)

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

func isTar(data []byte) bool { return len(data) > 262 && string(data[257:262]) == "ustar" }

// gunzip unpacks one layer, in memory.
func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, MaxSize+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("damaged gzip data: %w", err)
	case len(data) > MaxSize:
		return nil, fmt.Errorf("once unpacked, %w", errTooLarge)
	case isGzip(data):
		return nil, errors.New("gzip within gzip: only one layer is unpacked")
	}
	return data, nil
}

// readKnbArchive reads a .knbdata file. Nothing in it is run or written to disk.
func readKnbArchive(data []byte, out *findings) error {
	run := knbRun{form: "archive", bandwidth: map[knbTest]string{}, logs: map[knbTest]string{}}
	archive, room := tar.NewReader(bytes.NewReader(data)), int64(MaxSize)
	for range maxMembers + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if len(run.bandwidth) == 0 {
				return errors.New("an archive, but with none of knb's results; unpack it and give the folder")
			}
			out.format = "knb"
			run.emit(out)
			return nil
		}
		if err != nil {
			return fmt.Errorf("damaged archive: %w", err)
		}
		if room -= header.Size; room < 0 { // a sparse member is larger than it looks
			return fmt.Errorf("once unpacked, %w", errTooLarge)
		}
		if err := run.readMember(path.Base(header.Name), archive); err != nil {
			return err
		}
	}
	return fmt.Errorf("an archive with more than the limit of %d files", maxMembers)
}

func (r *knbRun) readMember(name string, member io.Reader) error {
	m := knbMember.FindStringSubmatch(name)
	if m == nil && name != "env" {
		return nil
	}
	data, err := io.ReadAll(member)
	if err != nil {
		return fmt.Errorf("damaged archive: %w", err)
	}
	if m == nil {
		r.version = capture(knbVersion, string(data))
		return nil
	}
	test := knbTest{vocab.Pod, m[1] + "-stream"}
	if m[2] == "s" {
		test.path = vocab.Service
	}
	if _, again := r.bandwidth[test]; m[3] == "log" {
		r.logs[test] = string(data)
	} else if again {
		return errors.New("an archive of several knb runs; unpack it and give each run's own archive")
	} else {
		r.bandwidth[test] = strings.TrimSpace(string(data))
	}
	return nil
}
