//go:build lean

package dataset

import (
	"errors"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

var errLean = errors.New("this program was built with the tag lean, which leaves out the formats of data files")

// formats has one that claims every file and refuses it, so that none is mistaken for a table.
var formats = []stored.Format{{
	Holds: func(stored.Source) bool { return true },
	Open:  func(stored.Source) (*stored.File, error) { return nil, errLean },
}}

func unsupported([]byte) error { return errLean }
