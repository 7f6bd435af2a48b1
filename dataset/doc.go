// Package dataset reads and writes users' files, and puts their contents on the
// sphere. [Open] reads NetCDF, Zarr, GRIB, FITS, NumPy, CSV, IDX, PNG and JPEG files, and works out their grid and
// their axes.
//
// docs/files.md has the rules, and the internal packages below this one follow them: cf and tabular find what arrays
// and tables mean, axis and geometry when and where a field is, join makes a series of files, and output writes.
// The package embeds nothing: the sample data is in package samples below it.
//
// These are the finer rules, which that page leaves out.
//
// # Axes and times
//
// An axis's role comes from its units, standard_name, axis and positive, and only then from its name. The start of a
// forecast is the time that has the standard name forecast_reference_time, or a name such as init_time. Beside a lead
// such as step or prediction_timedelta, it is also any time that does not say that it is the valid one.
//
// Forecasts of several starts with the same leads lie along the starts and the leads. All others lie along their valid
// times: those of one start or of one lead, those in GRIB or in several files whose runs continue each other, and those
// of a lagged ensemble, which also has its members. Forecasts in several files may be of unlike lengths.
//
// A mean goes by its bounds. But intervals that overlap go by their stamps, and so do a forecast's, unless they are
// whole months. Units of time follow CF's grammar, so "days since 1-1-1" counts from the year 1. "Months since" counts
// calendar months, which is what such files mean. Numbers like yyyymmdd are known, and so are the calendars tai and
// utc.
//
// # Grids
//
// Coordinates must fit a grid to a twentieth of a step, or to their last decimal if they are rounded. The exact grid is
// then used, and the misfit is reported. Outer rings a quarter of a step from the poles, as in finite-volume models,
// are taken as the poles. Degrees west and south are understood, and so are radians, even without units. A group's own
// coordinates come before those of the groups above it. Attributes such as xdggs's nest are applied. An axis that is
// known to be something else, such as 12 months, is never taken for HEALPix, and a mesh's tables of indices are no
// fields.
//
// On a rotated grid, a vector's parts are towards the earth's east and north if GRIB's flag or a standard name such as
// eastward_wind says so. Otherwise they follow the grid.
//
// # Formats
//
// In Zarr, a fill_value of 0 marks nothing, and a chunk that is absent where there is none is missing. Anywhere, a
// valid range without room for values is ignored. A chunk that spans many times is unpacked once, if the fields are
// read in order. Up to 64 MiB of such chunks stay in memory, and the rest in a temporary file. A file is opened once
// for all its variables, and up to 24 files for each variable, or 400 in all, stay open.
//
// A FITS table without an ORDERING is in ring order. Under POLCCONV = 'IAU', U has the other sign. Maps in different
// frames are never joined. Coefficients may be complex, a real array with a last axis of 2, healpy's table, or one list
// in its order.
//
// GRIB's namesakes are told apart by their type of level or second surface (t_surface, or tcc_level214 for a type
// without a name), their statistic (prate_avg), the length of their step range (tp_6h, and tp_total for those from the
// start), or a percentile, threshold, species or tile (t_percentile90). Totals alone are one variable. Levels are
// exact: pressures are in hPa, or in Pa if any is no whole number of those. A layer has one surface for its level and
// both for its bounds. If that does not tell the layers apart, they have labels such as 0.44-0.72.
//
// # Tables
//
// Without a header that names them, the coordinates are the two columns that fit a grid. Dates may be ISO 8601, also as
// 2000-045 or 2000-W07-1, have a month's English name, or be in columns of year, month, day and hour. With points, the
// day is first. Numbers from 10,000 to 80,000 under "date" are a spreadsheet's days, counted from 30 December 1899.
// Times that are words of no known order, such as Q1 2001, cannot be forecast.
//
// A cell like 1,234 is settled by the rest of its column, or else by the coordinates. If neither tells, that is an
// error, except that a column with a point and three decimals throughout is read as decimals where the delimiter is not
// a semicolon. A zero byte within the text is refused, and so UTF-16 without a byte-order mark is.
//
// # Pictures
//
// The last axis of an array without coordinates is its channels if it has up to 4 places and the two before it have
// more, if those two are H × 2H and it has fewer than H, or if it is named channel, band, colour or rgb. On any grid
// but equiangular-centres, the columns then run east from longitude 0.
//
// Classes are written to PNG as indices if they fit a palette, and otherwise as colours or 16-bit greys. Such a file
// reads back as the same classes without a flag.
//
// # Kinds
//
// Attributes and names suggest a variable's [Kind], and its values must bear it out.
//
//   - A vector's parts have standard or long names such as eastward_wind, or names such as u and v, 10u, uas, UWND,
//     taux and ewss. Variances and the like are scalars.
//   - Stokes parameters have names such as Q_STOKES and U_POLARISATION. Plain Q and U must have no standard names and
//     be of a sky: a lone HEALPix map, or with a frame, an I or the same units.
//   - Classes are whole numbers, with flag_values that list them all, flag_masks, or the units of a code table. Without
//     units, a name such as land_mask, soil_type or lsm is enough. So are up to 16 values that count from −1, 0 or 1,
//     or up to 64 codes in patches, unless the name is that of an amount.
//   - A variable is bounded if its values come within a tenth of their spread of a bound. Bounds are the valid range,
//     zero for a scalar of one sign, and 1 or 100 for a fraction or a percentage that stays below it.
//
// One part of a pair has no single value at the poles, so without its partner it is regridded conservatively, unless it
// is as smooth as a scalar. A part that follows a rotated grid is refused without its partner, and so is a lone Q or U
// if the spectral method is asked for. Pairs are turned to the new cell's north where a grid is ragged or rotated.
// Under a rotated pole, overlaps are sampled at 25 points of a cell or more, and the mean is then restored within the
// field's extremes.
//
// # NetCDF output
//
// It takes the oldest version that fits. Times that xarray or cdo would not read, such as months or yyyymmdd, are
// counted in days or less. Attributes that name variables which it lacks, such as cell_measures, are left out. A second
// axis of one name gets a number, as in level_2. A variable leaves its group, unless another has its name: second/v
// then becomes second_v.
//
// cdo reads one axis of time, and one more beside it and the grid. So a forecast of several steps has a single level as
// a scalar. Beside such an axis, a scalar level has the attribute vertical in place of axis and positive.
//
// The hidden partial file of a killed run is removed by the next that writes there, on systems with file locks.
package dataset
