//go:build !linux

package memory

import "errors"

func ofProcess() (uint64, error) { return 0, errors.ErrUnsupported }
