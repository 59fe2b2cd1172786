package importer

import (
	"bytes"
	"errors"

	"tare/internal/tool/output"
)

// Measurements gives what Read would assemble into a run, and the causes of all that it refused.
func Measurements(data []byte) ([]output.Measurement, error) {
	found, err := load("file", bytes.NewReader(data))
	return found.Measurements, errors.Join(err, found.Err())
}
