// Package memory finds how much memory this process may use.
package memory

import (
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
	}{{"the machine", memlimit.FromSystem}, {"the cgroup", memlimit.FromCgroup}, {"the process's limit (ulimit)", ofProcess}} {
		if bytes, err := source.find(); err == nil && bytes < lowest.Bytes {
			lowest = Limit{bytes, source.of}
		}
	}
	return lowest
}
