package problem

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// A storedFrame is the frame of a file, made from its placement alone. It also transforms fields in a graph.
// Its coefficients are those of the grid as it lies, mirrored in the equator if need be, and then rotated.
type storedFrame struct {
	finerFrame
	mirrored bool
	rotation sphere.Rotation
}

// earthFrame refers coefficients to the earth, as [dataset.Fields] does.
func earthFrame(p placement) storedFrame {
	// The axes are the rows of the matrix that takes the grid to the earth.
	r := p.axes
	cross := vector{
		r[0][1]*r[1][2] - r[0][2]*r[1][1], r[0][2]*r[1][0] - r[0][0]*r[1][2], r[0][0]*r[1][1] - r[0][1]*r[1][0],
	}
	f := storedFrame{finerFrame: newFinerFrame(p), mirrored: cross.dot(r[2]) < 0}
	for i := 0; f.mirrored && i < len(r); i++ {
		r[i][2] = -r[i][2]
	}
	const rounding = 1e-12
	sine, spin := math.Hypot(r[0][2], r[1][2]), math.Atan2(-r[0][1], r[1][1])
	switch {
	case sine > rounding:
		f.rotation.Alpha = math.Atan2(r[1][2], r[0][2])
		f.rotation.Gamma = math.Atan2(r[2][1], -r[2][0])
		f.rotation.Beta = math.Atan2(sine, r[2][2])
	case r[2][2] < 0:
		f.rotation = sphere.Rotation{Alpha: spin, Beta: math.Pi}
	case math.Abs(spin) > rounding:
		f.rotation.Alpha = spin
	}
	return f
}

// uprightPlacement is the inverse of [placement.orientation].
func uprightPlacement(grid sphere.Grid, longitude float64, upsideDown bool) placement {
	sin, cos := math.Sincos(longitude * degree)
	p := placement{grid, [3]vector{{cos, -sin, 0}, {sin, cos, 0}, {0, 0, 1}}}
	if upsideDown {
		p.axes[2][2] = -1
	}
	return p
}

// placementAt is the inverse of [pointsOf]. It reports false for a rotated pole.
func placementAt(grid sphere.Grid, points string) (placement, bool) {
	var onEarth, onGrid struct{ latitude, longitude float64 }
	_, err := fmt.Sscanf(points, "%f°N %f°E at %f°N %f°E",
		&onEarth.latitude, &onEarth.longitude, &onGrid.latitude, &onGrid.longitude)
	p := uprightPlacement(grid, onEarth.longitude-onGrid.longitude, onGrid.latitude != onEarth.latitude)
	return p, err == nil && pointsOf(newFinerFrame(p)) == points
}

// toEarth and fromEarth leave their argument as it is.
func (f storedFrame) toEarth(coeffs []float64, band sphere.Band) ([]float64, error) {
	return sphere.Rotate(nil, f.mirror(slices.Clone(coeffs), band), band, f.rotation)
}

func (f storedFrame) fromEarth(coeffs []float64, band sphere.Band) ([]float64, error) {
	rotated, err := sphere.Rotate(nil, coeffs, band, f.rotation.Inverse())
	return f.mirror(rotated, band), err
}

func (f storedFrame) mirror(coeffs []float64, band sphere.Band) []float64 {
	for i := 0; f.mirrored && i < len(coeffs); i += 2 {
		l, m := i/2/band.MMax%band.LMax, i/2%band.MMax
		if (l+m)%2 == 1 {
			floats.Scale(-1, coeffs[i:i+2])
		}
	}
	return coeffs
}

func (f storedFrame) AnalyzeValues(_, values []float64, band sphere.Band) ([]float64, sphere.FitReport, error) {
	coeffs, report, err := f.finerFrame.AnalyzeValues(nil, values, band)
	if err == nil {
		coeffs, err = f.toEarth(coeffs, band)
	}
	return coeffs, report, err
}

func (f storedFrame) SynthesizeValues(dst, coeffs []float64, band sphere.Band) ([]float64, error) {
	coeffs, err := f.fromEarth(coeffs, band)
	if err != nil {
		return nil, err
	}
	return f.finerFrame.SynthesizeValues(dst, coeffs, band)
}

// analyze and synthesize are those two in a graph, for (batch, channels, ...).
func (f storedFrame) analyze(values *graph.Node, band sphere.Band) *graph.Node {
	return f.turned(values.SHT(f.grid, band), f.toEarth)
}

func (f storedFrame) synthesize(coeffs *graph.Node) *graph.Node {
	return f.turned(coeffs, f.fromEarth).InverseSHT(f.grid)
}

// turned applies toEarth or fromEarth, as a table of what that makes of single coefficients. Neither mixes degrees.
func (f storedFrame) turned(x *graph.Node, turn func([]float64, sphere.Band) ([]float64, error)) *graph.Node {
	if !f.mirrored && f.rotation == (sphere.Rotation{}) {
		return x
	}
	s, band := x.Scope(), sphere.Band{LMax: x.Dim(-3), MMax: x.Dim(-2)}
	response := func(units []float64, shape ...int) *graph.Node {
		table, err := turn(units, band)
		if err != nil {
			s.Failf("%w", err)
		}
		return s.Constant(table, shape...)
	}
	if f.rotation.Beta == 0 { // each coefficient is only multiplied by a complex number
		factors := response(slices.Repeat([]float64{1, 0}, band.Size()/2), band.LMax, band.MMax, 2)
		timesI := x.Flip(-1).Mul(s.Constant([]float64{-1, 1}, 2))
		return x.Mul(factors.Slice(-1, 0, 1)).Add(timesI.Mul(factors.Slice(-1, 1, 2)))
	}
	row := 2 * band.MMax
	units := make([]float64, row*band.Size())
	for j := range row {
		for l := range band.LMax {
			units[j*band.Size()+l*row+j] = 1
		}
	}
	rows := withFieldShape(x, []int{band.LMax, row})
	return graph.Einsum("bclj,jlk->bclk", rows, response(units, row, band.LMax, row)).Reshape(x.Shape()...)
}
