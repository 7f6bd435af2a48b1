package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/sphere"
)

// Open finds the fields in a file, and works out their grid. It reads NetCDF
// (classic, or version 4 through the system's libnetcdf), .npy, .npz, tables of
// latitude, longitude and value, and IDX images, which it lays out as [Project]
// does. Tables and images may be compressed with gzip.
//
// It is an error if the grid is regional or irregular, if the file is damaged or
// cut off, or if it leaves a doubt that the options do not settle.
func Open(path string, options Options) (*Fields, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	source, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f, err := fieldsOf(source, options)
	if err == nil && options.Nested && f.Grid().Kind() != sphere.KindHEALPix {
		err = fmt.Errorf("only HEALPix has a nested order, and this is a %v", f.Grid())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), source.Close())
	}
	f.source, f.fill = source, options.Fill
	if f.band == (sphere.Band{}) {
		f.band = f.Grid().UsualBand()
	}
	return f, nil
}

func (o Options) validate() error {
	if o.Grid != "" && !slices.Contains(sphere.Kinds(), o.Grid) {
		return fmt.Errorf("there is no grid of kind %q: the kinds are %v", o.Grid, sphere.Kinds())
	}
	if math.IsNaN(o.Fill.value) || math.IsInf(o.Fill.value, 0) {
		return fmt.Errorf("missing values cannot be filled with %v", o.Fill.value)
	}
	return nil
}

func fieldsOf(source *file, options Options) (*Fields, error) {
	if source.hasArrays {
		return fieldsOfArrays(source.variables, options)
	}
	stream, err := source.stream()
	if err != nil {
		return nil, err
	}
	if isIDX(stream) {
		if options.Variable != "" || options.Grid != "" {
			return nil, errors.New("IDX images have no variables and no grid to choose")
		}
		images, err := readImages(stream)
		if err != nil {
			return nil, err
		}
		return fieldsOfImages(images)
	}
	text, err := readText(stream, source.size)
	if err != nil {
		return nil, err
	}
	return fieldsOfTable(text, options)
}

// stream reads a file that holds no arrays, and undoes any gzip.
func (f *file) stream() (*bufio.Reader, error) {
	contents, err := decompressed(f)
	if err != nil {
		return nil, fmt.Errorf("the file is cut off or damaged: %w", err)
	}
	stream := bufio.NewReader(contents)
	start, _ := stream.Peek(16)
	return stream, unsupported(start)
}

func readText(stream io.Reader, fileSize int64) ([]byte, error) {
	tooLong := fmt.Errorf("a table may have up to %d bytes: convert it to NetCDF", MaxTextBytes)
	if fileSize > MaxTextBytes {
		return nil, tooLong
	}
	switch text, err := io.ReadAll(io.LimitReader(stream, MaxTextBytes+1)); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, stored.ErrCutOff
	case int64(len(text)) > MaxTextBytes:
		return nil, tooLong
	default:
		return text, err
	}
}
