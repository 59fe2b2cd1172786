package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// A Writer appends to a run file. Each line is one write, so a killed run
// loses at most the line in progress.
type Writer struct {
	file *os.File
	err  error // the first failure; nothing may follow a partial line
}

// Create makes a run file with its header. It never replaces a file.
func Create(path string, header Header) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("run file %s: %w, and tare never overwrites one; choose another --out",
			path, fs.ErrExist)
	}
	if err != nil {
		return nil, fmt.Errorf("create run file: %w", err)
	}
	w := &Writer{file: file}
	if err := w.Write(Line{Header: &header}); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return w, nil
}

// Write appends one line.
func (w *Writer) Write(line Line) error {
	if w.err != nil {
		return w.err
	}
	data, err := json.Marshal(line)
	if err != nil {
		return fmt.Errorf("encode record: %w", err)
	}
	if _, err := w.file.Write(append(data, '\n')); err != nil {
		w.err = fmt.Errorf("save run file: %w", err)
	}
	return w.err
}

// Close puts the file on disk.
func (w *Writer) Close() error {
	if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
		return fmt.Errorf("save run file: %w", err)
	}
	return nil
}
