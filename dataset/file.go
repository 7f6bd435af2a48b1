package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/netcdf"
	"github.com/sphaera/sphaera/internal/npy"
	"github.com/sphaera/sphaera/internal/stored"
)

// A file is open for reading. Its format is known by its contents, not by its name.
type file struct {
	*os.File
	size int64
	// variables is what a NetCDF or NumPy file holds. Other formats are read as a stream.
	variables []*stored.Variable
	hasArrays bool
	library   io.Closer
}

func openFile(path string) (*file, error) {
	// Opening a pipe would wait for a writer.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() == 0:
		return nil, errors.New("the file is empty")
	}
	f := &file{size: info.Size()}
	if f.File, err = os.Open(path); err != nil {
		return nil, withoutPath(err)
	}
	if err := f.describe(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (f *file) describe() (err error) {
	start := make([]byte, 8)
	n, _ := f.ReadAt(start, 0)
	has := func(magic string) bool { return strings.HasPrefix(string(start[:n]), magic) }
	switch {
	case has(npy.Magic):
		var v *stored.Variable
		v, err = npy.Open(f, f.size)
		f.variables = []*stored.Variable{v}
	case has(npy.ArchiveMagic) && start[2] < ' ':
		f.variables, err = npy.OpenArchive(f, f.size)
	case has(netcdf.ClassicMagic) && start[3] < '\t':
		f.variables, err = netcdf.OpenClassic(f, f.size)
	case has(netcdf.HDF5Magic):
		var opened *netcdf.File
		if opened, err = netcdf.Open4(f.Name(), f, f.size); err == nil {
			f.variables, f.library = opened.Variables, opened
		}
	default:
		return nil
	}
	f.hasArrays = true
	return err
}

func (f *file) Close() error {
	if library := f.library; library != nil {
		f.library = nil
		return errors.Join(library.Close(), f.File.Close())
	}
	return f.File.Close()
}

// unsupported explains a format that users may well try.
func unsupported(start []byte) error {
	for _, format := range []struct{ magic, advice string }{
		{"GRIB", "GRIB is not read: convert it to NetCDF, for example with cdo -f nc copy"},
		{"SIMPLE  =", "FITS is not read: save the map with numpy.save"},
		{"\x0e\x03\x13\x01", "HDF4 is not read: convert it to NetCDF"},
		{npy.Magic, "decompress the file first"},
		{netcdf.HDF5Magic, "decompress the file first"},
		{netcdf.ClassicMagic + "\x01", "decompress the file first"},
		{netcdf.ClassicMagic + "\x02", "decompress the file first"},
		{netcdf.ClassicMagic + "\x05", "decompress the file first"},
	} {
		if bytes.HasPrefix(start, []byte(format.magic)) {
			return errors.New(format.advice)
		}
	}
	return nil
}

// choose returns the only candidate, or the one that is wanted. Its case and its group need not be given if that leaves no doubt.
func choose[C any](candidates []C, nameOf func(C) string, wanted string) (chosen C, err error) {
	const mostListed = 50
	for _, matches := range []func(name string) bool{
		func(name string) bool { return wanted == "" || name == wanted },
		func(name string) bool { return wanted != "" && strings.EqualFold(name, wanted) },
		func(name string) bool { return strings.HasSuffix(name, "/"+wanted) },
	} {
		if found := slices.DeleteFunc(slices.Clone(candidates), func(c C) bool { return !matches(nameOf(c)) }); len(found) == 1 {
			return found[0], nil
		}
	}
	if len(candidates) == 1 && nameOf(candidates[0]) == "" {
		return chosen, fmt.Errorf("there is no variable %q, since the file is a single array without a name", wanted)
	}
	var names []string
	for _, c := range candidates[:min(len(candidates), mostListed)] {
		names = append(names, fmt.Sprintf("%.60q", nameOf(c)))
	}
	if len(candidates) > mostListed {
		names = append(names, fmt.Sprint("and ", len(candidates)-mostListed, " more"))
	}
	if wanted == "" {
		return chosen, fmt.Errorf("there are several variables, %s: %w", strings.Join(names, ", "), ErrWhichVariable)
	}
	return chosen, fmt.Errorf("there is no single variable %q among %s: %w", wanted, strings.Join(names, ", "), ErrWhichVariable)
}
