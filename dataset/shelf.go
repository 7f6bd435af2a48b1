package dataset

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// A shelf has the files of some variables, and keeps those open that were used last. A file is opened once,
// however many of the variables it has, unless more files are read in between than the shelf holds.
type shelf struct {
	wanted  []string
	options Options

	lock sync.Mutex
	open map[string]*shelved
	// clock counts the uses, and holders the variables that are not yet closed.
	clock, holders int
}

type shelved struct {
	*contents
	// lastUse is by the shelf's clock. A file with any users stays open.
	lastUse, users int
}

func newShelf(wanted []string, options Options) *shelf {
	return &shelf{wanted: wanted, options: options, open: map[string]*shelved{}, holders: 1}
}

// use has a file open for as long as visit runs.
func (s *shelf) use(path string, visit func(*contents) error) error {
	file, err := s.take(path)
	if err != nil {
		return err
	}
	defer func() {
		s.lock.Lock()
		defer s.lock.Unlock()
		file.users--
	}()
	return visit(file.contents)
}

func (s *shelf) take(path string) (*shelved, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.holders == 0 {
		return nil, fmt.Errorf("%s: %w", path, os.ErrClosed)
	}
	if s.open[path] == nil {
		if err := s.makeRoom(); err != nil {
			return nil, err
		}
		c, err := openContents(path, s.wanted, s.options)
		if err != nil {
			return nil, err
		}
		s.open[path] = &shelved{contents: c}
	}
	file := s.open[path]
	s.clock++
	file.lastUse = s.clock
	file.users++
	return file, nil
}

func (s *shelf) makeRoom() error {
	// Tables are held whole, so fewer of those stay open. Systems allow a process a thousand files or more.
	const filesPerVariable, mostFiles, rowsPerVariable = 24, 400, 1 << 22
	for {
		var oldest *shelved
		rows := 0
		for _, file := range s.open {
			rows += file.rows()
			if file.users == 0 && (oldest == nil || file.lastUse < oldest.lastUse) {
				oldest = file
			}
		}
		hasRoom := len(s.open) < min(filesPerVariable*len(s.wanted), mostFiles) && rows/len(s.wanted) <= rowsPerVariable
		if hasRoom || oldest == nil || len(s.open) < 2 {
			return nil
		}
		delete(s.open, oldest.path)
		if err := oldest.close(); err != nil {
			return err
		}
	}
}

// hold keeps the shelf until the function that it returns is called. Further calls of that do nothing.
func (s *shelf) hold() (release func() error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.holders++
	return sync.OnceValue(s.release)
}

// release closes the files if nothing else holds them. Whoever makes a shelf holds it.
func (s *shelf) release() (err error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.holders--
	if s.holders > 0 {
		return nil
	}
	for _, file := range s.open {
		err = errors.Join(err, file.close())
	}
	clear(s.open)
	return err
}
