package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime/debug"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/sphere"
)

// A footprint is how many float64 copies of one field, and of its coefficients, a command holds at its peak.
// Small fields go in batches, which streamingBytes covers.
type footprint struct{ fields, coefficients float64 }

// streamingBytes is for the program itself, its batches, the transforms' tables and the cache of a file's chunks.
const streamingBytes = 300e6

// These count the buffers of each command, with a margin for those of the transform.
var (
	ofAnalysis  = footprint{fields: 4, coefficients: 4}
	ofFit       = footprint{fields: 12, coefficients: 12}
	ofSynthesis = footprint{fields: 4, coefficients: 4}
	ofPlot      = footprint{fields: 6}
)

// require refuses a command whose fields have so many points and such a band, if those would not fit in memory.
func (f footprint) require(what string, points int, band sphere.Band) error {
	const bytesPerValue = 8
	values := f.fields*float64(points) + f.coefficients*float64(band.Size())
	return memory.Require(streamingBytes+bytesPerValue*values, what)
}

// requireAnalysis is for the parts of one scalar, vector or polarised field.
func requireAnalysis(parts []*dataset.Fields, band sphere.Band, fits bool) error {
	grid, own := parts[0].Grid(), ofAnalysis
	if fits || grid.Iterative() {
		own = ofFit
	}
	own.fields *= float64(len(parts))
	own.coefficients *= float64(len(parts))
	points := cmp.Or(len(parts[0].Points()), grid.Size())
	return own.require(fmt.Sprintf("the analysis at band limit %d", band.LMax), points, band)
}

// limitGarbage tells Go of the limit on memory. It would otherwise let garbage grow as large as what is alive.
func limitGarbage() {
	const share = 0.8
	if limit := memory.Lowest(); limit.Of != "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(share * float64(min(limit.Bytes, math.MaxInt64))))
	}
}
