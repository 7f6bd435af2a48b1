package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/join"
)

// Open finds the fields in a file, and works out their grid and their axes. It reads NetCDF (classic, or version 4
// through the system's libnetcdf), a Zarr folder, GRIB, FITS, .npy, .npz, tables of latitude, longitude and value,
// and IDX images, which it lays out as [Project] does. Tables and images may be compressed with gzip.
// It also reads a PNG or JPEG panorama, or a folder of them: see [PictureOptions].
//
// It is an error if the grid is regional or irregular, if the file is damaged or
// cut off, or if it leaves a doubt that the options do not settle.
func Open(path string, options Options) (*Fields, error) { return OpenSeries([]string{path}, options) }

// OpenSeries opens a variable that is spread over files, which may come in any order. An axis along which they differ
// is joined and sorted by its coordinates.
// Files without the variable are passed over, and only a few are open at a time.
//
// It is an error if the files differ in their grid, frame, units or axes, or hold a field twice, or leave one out.
func OpenSeries(paths []string, options Options) (*Fields, error) {
	all, err := OpenVariables(paths, []string{options.Variable}, options)
	if err != nil {
		return nil, err
	}
	return all[0], nil
}

// OpenVariables opens each of the variables as [OpenSeries] does, and each file only once. Variables that have the same
// times get them in one order. It is an error if they are in different frames, or if variables in files of their own
// have different times. A selection holds for those that have its axis. The options' Variable is not used.
func OpenVariables(paths, variables []string, options Options) (_ []*Fields, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if len(paths) == 0 || len(variables) == 0 {
		return nil, errors.New("dataset: there is no file or no variable to open")
	}
	files := newShelf(slices.Clone(variables), options)
	defer func() { err = errors.Join(err, files.release()) }()
	found, err := gather(files, paths)
	if errors.Is(err, errPictures) {
		return openPictures(paths, variables, options)
	}
	if err != nil {
		return nil, err
	}
	var all []*Fields
	var stacks []*axis.Stack
	shared := &plans{}
	for _, s := range found {
		f, err := s.fields(files, len(paths))
		if err != nil {
			return nil, err
		}
		f.take(options, shared)
		all, stacks = append(all, f), append(stacks, &f.stack)
	}
	if err := checkFrames(all); err != nil {
		return nil, err
	}
	if err := axis.Select(options.Select, options.Dates.order(), stacks...); err != nil {
		return nil, fmt.Errorf("%s: %w", all[0].path, err)
	}
	if err := alignTimes(all, found); err != nil {
		return nil, err
	}
	for _, f := range all {
		f.release = files.hold()
	}
	return all, nil
}

// take keeps those of the options that bear on reading.
func (f *Fields) take(options Options, shared *plans) {
	f.fill = options.Fill
	f.dates = options.Dates
	f.fits = options.Fit
	f.smoothness = options.Smoothness
	f.residualEvery = options.ResidualEvery
	f.genuine, f.plans = options.Genuine, shared
}

func checkFrames(all []*Fields) error {
	var pieces []join.Piece
	for _, f := range all {
		pieces = append(pieces, join.Piece{Path: f.path, Stack: f.stack})
	}
	return join.CheckFrames(pieces)
}

// alignTimes puts the variables' times in the order of the first that has any. One file may well have variables at
// unlike times. Among files of their own, that means that a file is missing.
func alignTimes(all []*Fields, found []*series) error {
	var first *Fields
	paths := map[string]bool{}
	for i, f := range all {
		k := f.TimeAxis()
		if k < 0 || !f.stack.Axes[k].HasCoordinates() {
			continue
		}
		if first == nil {
			first = f
			for _, p := range found[i].pieces {
				paths[p.Path] = true
			}
			continue
		}
		err := f.alignWith(k, first, first.TimeAxis())
		if err != nil && !found[i].sharesFileWith(paths) &&
			f.stack.Axes[k].IsStart == first.stack.Axes[first.TimeAxis()].IsStart {
			return err
		}
	}
	return nil
}

// alignWith puts an axis in the order of another variable's. It is an error if they have different coordinates.
func (f *Fields) alignWith(k int, other *Fields, otherK int) error {
	own, wanted := f.stack.Axes[k], other.stack.Axes[otherK]
	if err := f.stack.AlignWith(k, wanted); err != nil {
		return fmt.Errorf("%q in %s has %v, but %q in %s has %v: %w",
			f.Name(), f.path, own, other.Name(), other.path, wanted, err)
	}
	return nil
}

// Variables lists the variables that lie on a grid in any of the files.
func Variables(paths []string, options Options) (names []string, err error) {
	seen := map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		c, err := openContents(path, nil, options)
		if errors.Is(err, errPictures) {
			return []string{""}, nil
		}
		if err != nil {
			return nil, err
		}
		for _, name := range c.names {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
		if err := c.close(); err != nil {
			return nil, err
		}
	}
	return names, nil
}
