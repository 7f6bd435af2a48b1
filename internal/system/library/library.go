// Package library loads the system's C libraries when they are first needed, without cgo.
//
// All their calls run on one thread. None of them is given a path that it could take for a network address.
package library

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// ErrMissing marks the failure to load a library.
var ErrMissing = errors.New("install it")

// A Library describes one, whose functions are bound to the fields of a Functions.
type Library[Functions any] struct {
	// Name is that of its file, without "lib" or an ending. Its versions from Oldest to Newest are tried too.
	Name           string
	Oldest, Newest int
	// Files says which need it, and Packages where to get it.
	Files, Packages string
	Bind            func(*Binder, *Functions)

	loaded map[string]*Functions // by the value of its variable
}

// Variable names the environment variable that gives the library's path.
func (l *Library[Functions]) Variable() string { return "SPHAERA_LIB" + strings.ToUpper(l.Name) }

// A Binder looks up a library's functions, and keeps the first failure.
type Binder struct {
	lookUp func(symbol string) (uintptr, error)
	err    error
}

// Bind sets a function to the library's own.
func Bind[Func any](b *Binder, function *Func, symbol string) {
	address, err := b.lookUp(symbol)
	b.err = cmp.Or(b.err, err)
	if err == nil {
		register(function, address)
	}
}

// The libraries are not safe for threads, and libnetcdf silences HDF5's own messages only on the
// one that it started on.
var thread = sync.OnceValue(func() chan<- func() {
	calls := make(chan func())
	go func() {
		runtime.LockOSThread()
		for call := range calls {
			call()
		}
	}()
	return calls
})

// OnThread runs a call on the one thread that may use any library.
func OnThread(call func() error) error {
	done := make(chan error)
	thread() <- func() { done <- call() }
	return <-done
}

// Load must be called by [OnThread].
func (l *Library[Functions]) Load() (*Functions, error) {
	path := os.Getenv(l.Variable())
	if l.loaded[path] != nil {
		return l.loaded[path], nil
	}
	candidates := []string{path}
	if path == "" {
		candidates = append(l.inConda(), l.fileNames()...)
	}
	var firstErr error
	for _, name := range candidates {
		b, functions := &Binder{}, new(Functions)
		b.lookUp, b.err = openShared(name)
		if b.err == nil {
			l.Bind(b, functions)
		}
		if b.err == nil {
			l.loaded = map[string]*Functions{path: functions}
			return functions, nil
		}
		firstErr = cmp.Or(firstErr, b.err)
	}
	return nil, fmt.Errorf("%s need the system's lib%s: %w (%s), or set %s to its path (%w)",
		l.Files, l.Name, ErrMissing, l.Packages, l.Variable(), firstErr)
}

// inConda returns the library's files in the active conda environment, where the system's loader does not look.
func (l *Library[Functions]) inConda() (paths []string) {
	prefix, folder := os.Getenv("CONDA_PREFIX"), "lib"
	if !filepath.IsAbs(prefix) {
		return nil
	}
	if runtime.GOOS == "windows" {
		folder = filepath.Join("Library", "bin")
	}
	for _, name := range l.fileNames() {
		path := filepath.Join(prefix, folder, name)
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (l *Library[Functions]) fileNames() (names []string) {
	switch runtime.GOOS {
	case "darwin":
		for _, folder := range []string{"", "/opt/homebrew/lib/", "/usr/local/lib/", "/opt/local/lib/"} {
			names = append(names, folder+"lib"+l.Name+".dylib")
		}
		return names
	case "windows":
		return []string{l.Name + ".dll"}
	}
	names = []string{"lib" + l.Name + ".so"}
	for version := l.Newest; version >= l.Oldest; version-- {
		// Fedora numbers a library itself where its makers do not, as in libeccodes.so.0.1.
		names = append(names, fmt.Sprintf("%s.%d", names[0], version), fmt.Sprintf("%s.%d.1", names[0], version))
	}
	return names
}

// Text returns a C string that lies in a buffer.
func Text(buffer []byte) string {
	text, _, _ := strings.Cut(string(buffer), "\x00")
	return text
}
