// Package dataset reads and writes users' files, and puts their contents on the
// sphere. [Open] reads NetCDF, Zarr, GRIB, FITS, NumPy, CSV and IDX files, and works out their grid and their axes.
// docs/files.md has the rules, and the internal packages below this one follow them: cf and tabular find what arrays
// and tables mean, axis and geometry when and where a field is, join makes a series of files, and output writes.
// The package embeds nothing: the sample data is in package samples below it.
package dataset
