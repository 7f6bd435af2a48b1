// Package dataset reads and writes users' files, and puts their contents on the
// sphere. [Open] reads NetCDF, Zarr, GRIB, FITS, NumPy, CSV and IDX files, and works out their grid and their axes.
// docs/files.md has the rules. The package embeds nothing: the sample data is
// in package samples below it.
package dataset
