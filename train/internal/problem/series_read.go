package problem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/simd/scratch"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/team"
)

// A reading says how to bring a series into a space.
type reading struct {
	space *Space
	band  sphere.Band
	// frame has the points of a space on a grid, and those that a finer target has.
	// It is nil for samples that are in memory.
	frame        frame
	ranks        *team.Team
	memory       int64
	allowMissing bool
	// measuredOnly leaves points missing that the options would fill.
	measuredOnly bool
}

// errNeedsGrid says that a series has missing points, which coefficients cannot stand for.
var errNeedsGrid = errors.New("points are missing")

// pointsOf tells grids of one size apart by how they are turned.
func pointsOf(f frame) string {
	if f == nil {
		return "upright"
	}
	var points []string
	for _, place := range [][2]float64{{10, 20}, {-50, 130}} {
		latitude, longitude := f.ToGrid(place[0], place[1])
		points = append(points, fmt.Sprintf("%g°N %g°E at %.3f°N %.3f°E", place[0], place[1], latitude, longitude))
	}
	return strings.Join(points, ", ")
}

func liesAt(f, other frame) bool {
	return f.Grid() == other.Grid() && pointsOf(f) == pointsOf(other)
}

// A slot is a field of a file, and its place among those of a series.
type slot struct{ field, sample, channel int }

// read goes through each file once and in its own order, since a jump may have to unpack a chunk again.
// The ranks share the work.
func (s *Series) read(ctx context.Context, r reading) (err error) {
	const blockValues = 1 << 19
	if ctx == nil {
		return errors.New("task: the context is nil")
	}
	channels, size := channelsOf(s.Variables()), r.space.Size()
	if err := s.store.close(); err != nil {
		return err
	}
	s.digests, s.masked, s.lastRead = make([]uint64, s.Len()), false, r
	s.store, err = newStore(s.Len(), channels*size, r.memory)
	if err != nil {
		return err
	}
	firstChannel := 0
	for _, p := range s.parts {
		perRank := max(1, blockValues/max(size, p.fields.Grid().Size()))
		slots := p.slots(firstChannel)
		block := make([]float64, min(len(slots), perRank*r.ranks.Size())*(size+1))
		for some := range slices.Chunk(slots, perRank*r.ranks.Size()) {
			if err := cmp.Or(ctx.Err(), s.readBlock(p, some, block[:len(some)*(size+1)], r)); err != nil {
				return err
			}
		}
		firstChannel += p.Channels
	}
	return nil
}

func (p *part) slots(firstChannel int) (slots []slot) {
	for sample, start := range p.samples {
		for channel, offset := range p.channels {
			slots = append(slots, slot{start + offset, sample, firstChannel + channel})
		}
	}
	slices.SortFunc(slots, func(a, b slot) int { return a.field - b.field })
	return slots
}

// readBlock pools the fields of some slots in a block, with their digests after them, and stores them.
func (s *Series) readBlock(p *part, slots []slot, block []float64, r reading) error {
	size := r.space.Size()
	clear(block)
	fields, digests := block[:len(slots)*size], block[len(slots)*size:]
	if from, to := r.ranks.Share(len(slots)); from < to {
		if err := p.fetch(fields[from*size:to*size], digests[from:to], slots[from:to], r); err != nil {
			return err
		}
	}
	if err := team.Sum(r.ranks, "the samples", block); err != nil {
		return err
	}
	if slices.ContainsFunc(fields, math.IsNaN) {
		s.masked = true
		if !r.space.onGrid {
			return errNeedsGrid
		}
	}
	for i, at := range slots {
		s.digests[at.sample] = (s.digests[at.sample] + uint64(digests[i])*uint64(2*at.channel+1)) % exactInFloat64
		if err := s.store.put(at.sample, at.channel*size, fields[i*size:][:size]); err != nil {
			return err
		}
	}
	return nil
}

const exactInFloat64 = 1 << 53

// digestOf is of the values as the file has them, which unlike their coefficients are the same on every processor.
func digestOf(values []float64) float64 {
	raw := bytesOf(values)
	return float64((uint64(crc32.ChecksumIEEE(raw))<<32 | uint64(crc32.Checksum(raw, castagnoli))) % exactInFloat64)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (p *part) fetch(dst, digests []float64, slots []slot, r reading) error {
	if p.constants != nil {
		for i, at := range slots {
			floats.ScaleTo(dst[i*r.space.Size():][:r.space.Size()], p.constants[at.field], r.space.one)
			digests[i] = digestOf(p.constants[at.field:][:1])
		}
		return nil
	}
	if p.fields == nil {
		return p.fetchFromMemory(dst, digests, slots, r)
	}
	f, size := p.fields, p.fields.Grid().Size()
	direct := r.space.onGrid && liesAt(f, r.frame)
	values := dst
	if !direct {
		buffer := scratch.Get[float64](len(slots) * size)
		defer buffer.Release()
		values = buffer.Data
	}
	for i, at := range slots {
		field := values[i*size:][:size]
		if err := r.readField(field, f, at.field); err != nil {
			return err
		}
		digests[i] = digestOf(field)
	}
	var from frame = f
	if _, refines := r.frame.(finerFrame); refines && !direct {
		// Interpolation keeps all that a coarse field's values say, where its own coefficients have only half.
		values, from = p.moverTo(placementOf(r.frame))(values), r.frame
		if r.space.onGrid {
			copy(dst, values)
			return nil
		}
	}
	switch missing := !direct && slices.ContainsFunc(values, math.IsNaN); {
	case direct:
		return nil
	case missing && r.space.onGrid:
		return fmt.Errorf("%q has missing values, and is not at the same points as the first variable of the input: "+
			"regrid it to those first", f.Name())
	case missing:
		dst[0] = math.NaN() // which reaches every rank
		return nil
	}
	return r.transform(dst, values, from, f.Name())
}

func (r reading) readField(dst []float64, f *dataset.Fields, index int) error {
	if !r.allowMissing {
		_, err := f.Read(dst, index, 1)
		return err
	}
	_, missing, err := f.ReadMasked(dst, index, 1)
	for i := 0; r.measuredOnly && i < len(missing); i++ {
		if missing[i] {
			dst[i] = math.NaN()
		}
	}
	return err
}

// transform brings the values of a file into the space, by way of the degrees that both have.
func (r reading) transform(dst, values []float64, f frame, name string) error {
	band := r.band
	if r.space.onGrid {
		band = sphere.BandLimit(min(f.UsualBand().MMax, r.frame.UsualBand().MMax))
	} else if f.Grid().CheckBand(band) != nil {
		band = sphere.BandLimit(min(f.UsualBand().MMax, band.MMax))
	}
	var coeffs []float64
	if !r.space.onGrid && band == r.band {
		coeffs = dst
	}
	coeffs, fit, err := f.AnalyzeValues(coeffs, values, band)
	err = cmp.Or(err, checkFit(fit, f, name, band))
	switch {
	case err != nil:
	case r.space.onGrid:
		_, err = r.frame.SynthesizeValues(dst, coeffs, band)
	case band != r.band:
		_, err = sphere.Resize(dst, coeffs, band, r.band)
	}
	return err
}

// checkFit refuses the coefficients of an iterative analysis that ran out of iterations, as one on HEALPix could.
func checkFit(fit sphere.FitReport, f frame, name string, band sphere.Band) error {
	if fit.Converged {
		return nil
	}
	return fmt.Errorf("the fit of %q at band limit %d did not converge in %d iterations: lower the band limit to %d",
		name, band.LMax, fit.Iterations, f.UsualBand().MMax)
}

func (p *part) fetchFromMemory(dst, digests []float64, slots []slot, r reading) error {
	own := sphere.Band{LMax: p.inMemory.Shape[2], MMax: p.inMemory.Shape[3]}
	coeffs := make([]float64, 0, len(slots)*own.Size())
	for i, at := range slots {
		for _, v := range p.inMemory.Data[at.field*own.Size():][:own.Size()] {
			coeffs = append(coeffs, float64(v))
		}
		digests[i] = digestOf(coeffs[i*own.Size():])
	}
	if !isFinite(floats.Sum(coeffs)) {
		return errors.New("the data holds values that are not finite")
	}
	if !r.space.onGrid {
		_, err := sphere.Resize(dst, coeffs, own, r.band)
		return err
	}
	plan, err := r.space.plan()
	if err == nil {
		coeffs, err = sphere.Resize(nil, coeffs, own, plan.Band())
	}
	if err == nil {
		_, err = plan.Synthesize(dst, coeffs)
	}
	return err
}

// found says what has been read.
func (s *Series) found() (notes []string) {
	for _, p := range s.parts {
		if p.fields == nil {
			continue
		}
		where := ""
		if s.store.file != nil {
			where = ", to be streamed from a temporary file"
		}
		notes = append(notes, fmt.Sprintf("Found %v%s.", p.fields, where))
		if share := p.fields.Filled(); share > 0 && !s.lastRead.measuredOnly {
			notes = append(notes, fmt.Sprintf("Filled %.3g%% of the values of %s, which were missing.",
				100*share, cmp.Or(p.Name, "the array")))
		}
	}
	return notes
}
