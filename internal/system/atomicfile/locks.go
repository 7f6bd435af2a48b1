package atomicfile

import (
	"errors"
	"syscall"
)

// MeansNoLocks reports whether the failure of a lock says that the file system has none.
func MeansNoLocks(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK)
}
