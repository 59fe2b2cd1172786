package importer

import (
	"bytes"
	"io"

	"tare/internal/tool/output"
)

// Measurements gives what Read would assemble into a run, and the causes of all that it refused.
func Measurements(data []byte) ([]output.Measurement, error) {
	in, err := unpack(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	found := scan(string(content))
	return found.Measurements, found.Err()
}
