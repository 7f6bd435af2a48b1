//go:build lean

package figure

import "errors"

var errLean = errors.New("this program was built with the tag lean, which leaves out all drawing")

// Figure always fails in this build.
func (Chart) Figure() (Figure, error) { return Figure{}, errLean }

// Figure always fails in this build.
func (Map) Figure() (Figure, error) { return Figure{}, errLean }
