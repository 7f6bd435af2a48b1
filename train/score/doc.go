// Package score verifies forecasts of fields on the sphere, whatever made them.
//
// [FitBaselines] fits a [Climatology] and some simple forecasts to a training [Record]. A [Judge] takes forecasts
// one at a time, and gives a [Result] that sets them beside those baselines. docs/verification.md defines each score.
// [Files.Score] does all that for a file of forecasts and a file of the truth.
//
// A sample is a slice of (channels, points) in the data's own units, with NaN where a value is missing. Every mean
// is weighted by area. The zero [dataset.Date] stands for no date.
package score
