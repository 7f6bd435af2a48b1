//go:build !xla

package xla

import (
	"errors"

	"github.com/sphaera/sphaera/internal/backend"
)

// Open says how to get a build that has it.
func Open(string, int) (backend.Backend, error) {
	return nil, errors.New("this build runs on the CPU alone: build with go build -tags xla, which needs a C compiler")
}
