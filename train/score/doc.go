// Package score verifies forecasts of fields on the sphere, whatever made them.
//
// [FitBaselines] fits a [Climatology] and some simple forecasts to a training [Record]. A [Judge] takes forecasts
// one at a time, and gives a [Result] that sets them beside those baselines. docs/verification.md defines each score.
// [Files.Score] does all that for a file of forecasts and a file of the truth.
//
// A sample is a slice of (channels, points) in the data's own units, with NaN where a value is missing. Every mean
// is weighted by area. The zero [dataset.Date] stands for no date.
//
// # Intervals
//
// The starts' scores are summed in up to 64 bins of time. The variance of the logarithm of the ratio of two rows comes
// from the slowest cosines of that series, with Student's t. The more the bins are correlated, the fewer cosines are
// used.
//
// # Climatology
//
// WeatherBench 2 takes a mean for each hour and day of the year, over 61 days with weights that fall linearly to 0.
// Ours is that mean, held as up to 11 harmonics of the year times 4 of the day. Monthly data has up to the 12 monthly
// means. Each variable and level keeps only the harmonics that do best on five blocks of the record, held out in turn.
// A season needs 330 days, and a daily cycle two, with samples no further apart than that. A date in a season that the
// record lacks takes the nearest day that it has. The harmonics are fitted to at most 16,384 samples, and a sample of
// over 160,000 values gets fewer, down to the first of each.
//
// # Baselines
//
// Damped persistence multiplies the start's anomaly by rᵖ. Each point's r is its regression on the step before, drawn
// towards the mean of all by as much as is chance. The power p is fitted for each field and lead. The linear baseline
// chooses its number of principal components and its ridge on four blocks that are held out in turn. Each lead up to 40
// steps has its own regression, so none can grow. Both are fitted to at most 2,048 samples, in stretches from the whole
// record.
//
// An ensemble's spectra are those of its first four members, and missing points have the mean of the rest. A tie is
// shared among its ranks in the histogram.
package score
