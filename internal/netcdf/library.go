package netcdf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"unsafe"
)

// ErrNoLibrary marks the failure to load libnetcdf.
var ErrNoLibrary = errors.New("NetCDF-4 files need the system's libnetcdf")

// libraryVariable names the environment variable that gives the library's path.
const libraryVariable = "SPHAERA_LIBNETCDF"

// A library has the C functions of the same names. Each returns a status.
type library struct {
	open           func(path string, mode int32, file *int32) int32
	close          func(file int32) int32
	inqGrps        func(group int32, count, groups *int32) int32
	inqGrpname     func(group int32, name *byte) int32
	inqNvars       func(group int32, count *int32) int32
	inqVar         func(group, variable int32, name *byte, code *typeCode, rank, dimensions, attributes *int32) int32
	inqDim         func(group, dimension int32, name *byte, length *uint) int32
	inqAttname     func(group, variable, attribute int32, name *byte) int32
	inqAtt         func(group, variable int32, name string, code *typeCode, length *uint) int32
	getAttText     func(group, variable int32, name string, text *byte) int32
	getAttString   func(group, variable int32, name string, texts **byte) int32
	freeString     func(count uint, texts **byte) int32
	getAttDouble   func(group, variable int32, name string, values *float64) int32
	getVara        func(group, variable int32, start, count *uint, values unsafe.Pointer) int32
	inqNatts       func(group int32, count *int32) int32
	inqVarChunking func(group, variable int32, storage *int32, lengths *uint) int32
	inqVarFilter   func(group, variable int32, id *uint32, count *uint, settings *uint32) int32
	strerror       func(status int32) string
}

var (
	libraries = map[string]*library{} // by the variable's value, and for the library's thread alone

	// libnetcdf is not safe for threads, and it silences HDF5's own messages only on the one that it started on.
	libraryThread = sync.OnceValue(func() chan<- func() {
		calls := make(chan func())
		go func() {
			runtime.LockOSThread()
			for call := range calls {
				call()
			}
		}()
		return calls
	})
)

func onLibraryThread(call func() error) error {
	done := make(chan error)
	libraryThread() <- func() { done <- call() }
	return <-done
}

func loadLibrary() (*library, error) {
	path := os.Getenv(libraryVariable)
	if libraries[path] != nil {
		return libraries[path], nil
	}
	candidates := []string{path}
	if path == "" {
		candidates = libraryNames()
	}
	var firstErr error
	for _, name := range candidates {
		l, err := bindLibrary(name)
		if err == nil {
			libraries[path] = l
			return l, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, fmt.Errorf("%w: install it (libnetcdf-dev on Debian and Ubuntu, netcdf on Fedora and in Homebrew, libnetcdf from conda-forge), or set %s to its path (%w)", ErrNoLibrary, libraryVariable, firstErr)
}

func libraryNames() []string {
	switch runtime.GOOS {
	case "darwin":
		return []string{"libnetcdf.dylib", "/opt/homebrew/lib/libnetcdf.dylib", "/usr/local/lib/libnetcdf.dylib", "/opt/local/lib/libnetcdf.dylib"}
	case "windows":
		return []string{"netcdf.dll"}
	}
	names := []string{"libnetcdf.so"}
	for version := 30; version >= 11; version-- {
		names = append(names, fmt.Sprint("libnetcdf.so.", version))
	}
	return names
}
