// Package outputs decides whether a file may be replaced.
package outputs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// ErrExists marks an output that would replace something.
var ErrExists = errors.New("choose another name, or replace it")

// CheckFree returns an error if any of the paths holds something. An empty file, such as mktemp leaves, does not.
func CheckFree(paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			return fmt.Errorf("%s exists: %w", path, ErrExists)
		}
	}
	return nil
}

// CheckOwn is [CheckFree] for a file that the program may have written itself, and can write again. It knows
// that by a mark near its start.
func CheckOwn(path, mark string) error {
	if CheckFree(path) == nil || startHolds(path, mark) {
		return nil
	}
	return fmt.Errorf("%s is not a result of this command: %w", path, ErrExists)
}

func startHolds(path, mark string) bool {
	const startBytes = 512
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	start, err := io.ReadAll(io.LimitReader(file, startBytes))
	return errors.Join(err, file.Close()) == nil && bytes.Contains(start, []byte(mark))
}

// CheckDistinct returns an error if an output is one of the inputs, under any name. Empty names are passed over.
func CheckDistinct(outputs, inputs []string) error {
	for _, output := range outputs {
		existing, err := os.Stat(output)
		if err != nil {
			continue
		}
		isOutput := func(input string) bool {
			info, err := os.Stat(input)
			return err == nil && os.SameFile(info, existing)
		}
		if slices.ContainsFunc(inputs, isOutput) {
			return fmt.Errorf("%s is the input: choose another name for the output", output)
		}
	}
	return nil
}
