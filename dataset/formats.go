//go:build !lean

package dataset

import (
	"bytes"
	"errors"

	"github.com/sphaera/sphaera/internal/codec/fits"
	"github.com/sphaera/sphaera/internal/codec/grib"
	"github.com/sphaera/sphaera/internal/codec/netcdf"
	"github.com/sphaera/sphaera/internal/codec/npy"
	"github.com/sphaera/sphaera/internal/codec/picture"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/zarr"
)

// formats has every way to keep arrays that is read or written.
var formats = []stored.Format{
	npy.Format, npy.Archive, netcdf.Classic, netcdf.Four, zarr.Format, fits.Format, grib.Format,
}

// unsupported explains a format that users may well try.
func unsupported(start []byte) error {
	const otherPictures = "of pictures, only PNG and JPEG are read: convert it"
	for _, format := range []struct{ magic, advice string }{
		{"GRIB\x00\x00", "the GRIB file is compressed, cut off or of an edition other than 1 and 2"},
		{"\x0e\x03\x13\x01", "HDF4 is not read: convert it to NetCDF"},
		{"GIF8", otherPictures}, {"RIFF", otherPictures}, {"II*\x00", otherPictures}, {"MM\x00*", otherPictures},
		{picture.PNGMagic, "decompress the file first"},
		{picture.JPEGMagic, "decompress the file first"},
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
