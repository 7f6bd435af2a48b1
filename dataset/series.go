package dataset

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/dataset/internal/join"
)

// A series is what the files have of one variable.
type series struct {
	wanted string
	// first is the variable in the first file that has it.
	first  *variable
	pieces []join.Piece
}

// gather opens each file once, and finds all the variables in it.
func gather(files *shelf, paths []string) ([]*series, error) {
	all, byEnding := make([]*series, len(files.wanted)), map[string][]*series{}
	for i, name := range files.wanted {
		all[i] = &series{wanted: name}
		byEnding[ending(name)] = append(byEnding[ending(name)], all[i])
	}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		err := files.use(path, func(c *contents) error {
			// Of many files each may have one variable, so asking each for all would take a time that is quadratic.
			for _, name := range c.endings() {
				for _, s := range byEnding[name] {
					if err := s.add(c); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, s := range all {
		if s.first == nil {
			return nil, files.use(slices.Min(paths), func(c *contents) error { return c.errLacks(s.wanted) })
		}
	}
	return all, nil
}

// ending is what a name that a user gives has in common with that of its variable.
func ending(name string) string { return strings.ToLower(path.Base(name)) }

func (s *series) add(c *contents) error {
	v, err := c.variable(s.wanted)
	switch {
	case choice.IsAbsent(err):
		return nil
	case err != nil:
		return err
	case s.first == nil:
		s.first = v
	case v.Stack.Name == s.first.Stack.Name:
		if err := v.layout.LiesAs(s.first.layout, c.path, s.pieces[0].Path); err != nil {
			return err
		}
	}
	s.pieces = append(s.pieces, join.Piece{Path: c.path, Stack: v.Stack})
	return nil
}

// fields joins the pieces. They are among some files in all.
func (s *series) fields(files *shelf, among int) (*Fields, error) {
	first := s.first
	f := &Fields{
		name: first.Stack.Name, path: s.pieces[0].Path, layout: layout{*first.layout}, band: first.band,
		origin: first.Origin, validRange: first.ValidRange,
	}
	f.stack = first.Stack
	if len(s.pieces) == 1 {
		f.table = first.table
		f.readFrom(func(dst []float64, index int) error { return s.read(files, dst, join.Owner{Index: int32(index)}) })
	} else {
		joined, owners, err := join.Pieces(s.pieces)
		if err != nil {
			return nil, fmt.Errorf("cannot join the files of %q: %w", first.Stack.Name, err)
		}
		f.stack, f.path = joined, fmt.Sprintf("%s and %d more", f.path, len(s.pieces)-1)
		f.stack.Notes = append(slices.Clip(f.stack.Notes), fmt.Sprintf("from %d files", len(s.pieces)))
		f.readFrom(func(dst []float64, index int) error { return s.read(files, dst, owners[index]) })
	}
	if lacking := among - len(s.pieces); lacking > 0 {
		f.stack.Notes = append(slices.Clip(f.stack.Notes), fmt.Sprintf("absent from %d of %d files", lacking, among))
	}
	return f, nil
}

func (s *series) read(files *shelf, dst []float64, o join.Owner) error {
	piece := &s.pieces[o.Piece]
	return files.use(piece.Path, func(c *contents) error {
		v, err := c.variable(s.wanted)
		if err != nil {
			return err
		}
		if v.Stack.Len() != piece.Stack.Len() || v.layout.Grid != s.first.layout.Grid || v.layout.Size() != len(dst) {
			return errors.New(piece.Path + " has changed since it was opened")
		}
		if err := v.Read(dst, int(o.Index)); err != nil {
			return fmt.Errorf("%s: %w", piece.Path, err)
		}
		return nil
	})
}

// sharesFileWith reports whether some file has both variables.
func (s *series) sharesFileWith(paths map[string]bool) bool {
	return slices.ContainsFunc(s.pieces, func(p join.Piece) bool { return paths[p.Path] })
}
