package problem

import (
	"errors"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
)

// An Origin is the stored run that some examples, or a scheme, are for. The zero Origin is a new run.
type Origin struct {
	// Earlier says that the run began under an earlier format, and must go on with the data as it had them.
	Earlier bool
	// Positions is set if that was format 1.
	Positions Positions
	// Parent, if set, is the scheme of a trained model that is to be trained further.
	// The examples are laid out and normalised as it had them, and none that it has seen is tested on.
	Parent *Scheme
}

// Positions finds samples and channels without looking at any coordinates.
type Positions interface {
	// InputAxes and TargetAxes return the axes that count the samples of variable number i.
	InputAxes(f *dataset.Fields, i int) ([]int, error)
	TargetAxes(f *dataset.Fields, i int) ([]int, error)
	// InRowOrder points those of the paths that are tables at copies, which last until remove is called.
	InRowOrder(paths ...*string) (remove func(), err error)
}

func byPosition(axesOf func(f *dataset.Fields, i int) ([]int, error)) arranger {
	return func(f *dataset.Fields, i int) (*Series, error) {
		sampleAxes, err := axesOf(f, i)
		if err != nil {
			return nil, err
		}
		s := seriesOf(f, sampleAxes)
		s.along, s.valid = dataset.Axis{Role: dataset.Other, Len: s.Len()}, nil
		s.placeOf, s.memberOf = permute.Identity(s.Len()), make([]string, s.Len())
		return s, nil
	}
}

// tookForGauss reports whether a model of an earlier format was trained on such a file, which was then misread.
// Evenly spaced rings near Gauss's were taken for those.
func (s *Scheme) tookForGauss(series *Series, err error) bool {
	trained := s.layout.Grid
	if !s.origin.Earlier || trained.Kind() != sphere.KindGauss {
		return false
	}
	if err != nil {
		return errors.Is(err, dataset.ErrNoGrid)
	}
	return series.parts[0].fields.Grid() == sphere.KindEquiangularInterior.Grid(trained.NLat(), trained.NLon())
}

// Adopt gives some examples the normalisation of a saved model, and reports whether that was fitted to the same data.
// If it was not, the examples must not be used any further.
func Adopt(p *Prepared, a train.Archive) bool {
	return p.ready() == nil && p.scheme.in.adopt(a.Within(inputPrefix)) &&
		(p.scheme.out == nil || p.scheme.out.adopt(a.Within(outputPrefix)))
}
