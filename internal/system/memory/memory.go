// Package memory finds how much memory this process may use.
package memory

import (
	"errors"
	"fmt"
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// A Limit is a number of bytes, and what sets it.
type Limit struct {
	Bytes uint64
	Of    string
}

// Lowest returns the lowest of the machine's, the cgroup's and the process's limits. If none is known, its Of is empty.
func Lowest() Limit {
	lowest := Limit{Bytes: math.MaxUint64}
	for _, source := range []struct {
		of   string
		find func() (uint64, error)
	}{
		{"the machine", memlimit.FromSystem}, {"the cgroup", memlimit.FromCgroup},
		{"the process's limit (ulimit)", ofProcess},
	} {
		if bytes, err := source.find(); err == nil && bytes < lowest.Bytes {
			lowest = Limit{bytes, source.of}
		}
	}
	return lowest
}

// ErrTooLarge marks work that would run out of memory.
var ErrTooLarge = errors.New("make it smaller")

// Require refuses work whose peak of so many bytes is above the lowest limit. Running out is no error
// that Go can report: it ends the process. The bytes are a float, so that an absurd request cannot overflow.
func Require[Bytes int | int64 | float64](bytes Bytes, what string) error {
	const gigabyte = 1e9
	limit := Lowest()
	if float64(bytes) <= float64(limit.Bytes) {
		return nil
	}
	return fmt.Errorf("%s would take about %.1f GB of memory, and %s has room for %.1f: %w",
		what, float64(bytes)/gigabyte, limit.Of, float64(limit.Bytes)/gigabyte, ErrTooLarge)
}
