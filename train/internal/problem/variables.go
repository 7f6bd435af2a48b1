package problem

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/permute"
	"github.com/sphaera/sphaera/internal/units"
)

// These mark a file that does not hold what a model was trained on. [Input.Renamed] and [Input.Units] can settle them.
var (
	ErrOtherVariable = errors.New("if the file has the same quantity under another name, say which")
	ErrOtherUnits    = errors.New("convert the values, or if only their label is wrong, give their true units")
)

// isUnnamed is also true of the name that an array without one gets in NetCDF.
func isUnnamed(name string) bool { return name == "" || name == "field" }

// sameName overlooks the case and the group, as the choice of a file's variable does.
func sameName(a, b string) bool { return strings.EqualFold(path.Base(a), path.Base(b)) }

func namesOf(variables []Variable) (names []string) {
	for _, v := range variables {
		names = append(names, v.Name)
	}
	return names
}

func quoted(names []string) string { return listed(names, nil) }

// placeOf finds a name among a model's, or returns −1.
func placeOf(name string, trained []string) int {
	if exact := slices.Index(trained, name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(trained, func(own string) bool { return sameName(own, name) })
}

// namesFor returns the file's name for each of a model's variables.
// Nothing goes by position, since two variables that are swapped give no sign of it.
func (in Input) namesFor(variables []Variable) ([]string, error) {
	trained := namesOf(variables)
	names := slices.Clone(trained)
	for _, name := range in.Variables {
		place := placeOf(name, trained)
		if len(trained) == 1 && isUnnamed(trained[0]) && len(in.Variables) == 1 {
			place = 0
		}
		if place < 0 {
			return nil, fmt.Errorf("the model was trained on %s, not on %q: %w",
				quoted(trained), name, ErrOtherVariable)
		}
		names[place] = name
	}
	for _, own := range slices.Sorted(maps.Keys(in.Renamed)) {
		place := placeOf(own, trained)
		if place < 0 {
			return nil, fmt.Errorf("the model has no variable %q, but %s", own, quoted(trained))
		}
		names[place] = in.Renamed[own]
	}
	return names, nil
}

// open finds a model's variables by their names. A lone one that has no name, in the model or in the file, needs none.
func (s *Scheme) open(in Input) (*Series, error) {
	l := s.layout
	chosen := len(in.Variables)+len(in.Renamed) > 0
	names, err := in.namesFor(l.Inputs)
	if err != nil {
		return nil, err
	}
	in.Variables = names
	series, err := s.openOnTrainedGrid(in)
	if err == nil || names[0] == "" {
		return series, err
	}
	if len(names) == 1 && !chosen {
		in.Variables = []string{""}
		lone, loneErr := s.openOnTrainedGrid(in)
		switch {
		case loneErr == nil && (isUnnamed(lone.parts[0].Name) || isUnnamed(names[0])):
			return lone, nil
		case loneErr == nil:
			err = errors.Join(err, lone.close())
		case !errors.Is(loneErr, dataset.ErrWhichVariable):
			return nil, loneErr
		}
	}
	if !errors.Is(err, dataset.ErrWhichVariable) {
		return nil, err
	}
	cause := strings.TrimSuffix(err.Error(), ": "+dataset.ErrWhichVariable.Error())
	return nil, fmt.Errorf("%s, and the model was trained on %s: %w",
		cause, quoted(namesOf(l.Inputs)), ErrOtherVariable)
}

// openOnTrainedGrid lets an array without coordinates have the grid of training.
func (s *Scheme) openOnTrainedGrid(in Input) (*Series, error) {
	l := s.layout
	in.Options.Pictures = picturesFor(l, in.Options.Pictures)
	series, err := openSeries(in, nil, asTrained(l, s.origin))
	if err == nil && isOtherwiseLaid(series.parts[0].fields, in, l) {
		err = errors.Join(dataset.ErrWhichGrid, series.close())
	}
	if !errors.Is(err, dataset.ErrWhichGrid) && !s.tookForGauss(series, err) {
		return series, err
	}
	if err == nil {
		if err := series.close(); err != nil {
			return nil, err
		}
	}
	in.Options.Grid = l.Grid.Kind()
	series, assumedErr := openSeries(in, nil, asTrained(l, s.origin))
	if assumedErr != nil {
		return nil, cmp.Or(err, assumedErr)
	}
	if series.parts[0].fields.Grid() != l.Grid {
		return nil, errors.Join(err, series.close())
	}
	return series, nil
}

// relabel gives the variables the units that the user says they have.
func (s *Series) relabel(labels map[string]string) error {
	names := namesOf(s.Variables())
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		place := placeOf(name, names)
		if name == "" && len(names) == 1 {
			place = 0
		}
		if place < 0 {
			return fmt.Errorf("the units %q need the name of one of the variables %s", labels[name], quoted(names))
		}
		s.parts[place].Units, s.parts[place].relabelled = labels[name], true
	}
	return nil
}

// checkUnits compares the labels, where both the file and the model have one.
func (s *Series) checkUnits(trained []Variable) error {
	for i, p := range s.parts {
		if want := trained[i].Units; want != "" && p.Units != "" && !units.Same(want, p.Units) {
			return fmt.Errorf("%s has %q in %s, and the model was trained on %s: %w",
				s.path, p.Name, p.Units, want, ErrOtherUnits)
		}
	}
	return nil
}

// checkSizes stands in for a label that the file or the model lacks.
// Values in another unit nearly always lie far from those of training.
func (s *Scheme) checkSizes(series *Series) error {
	const mostDeviations = 20
	size := s.space.Size()
	nearest := slices.Repeat([]float64{math.Inf(1)}, len(s.in.scale))
	err := series.store.each(permute.Identity(series.Len()), func(_ int, sample []float64) {
		s.in.apply(sample)
		for c := range nearest {
			if square := s.space.mean(sample[c*size:], sample[c*size:]); square < nearest[c] {
				nearest[c] = square
			}
		}
	})
	for i, p := range series.parts {
		deviations := math.Sqrt(slices.Min(nearest[:p.Channels]))
		nearest = nearest[p.Channels:]
		unchecked := !p.relabelled && (p.Units == "" || s.layout.Inputs[i].Units == "")
		if err == nil && unchecked && isFinite(deviations) && deviations > mostDeviations {
			return fmt.Errorf("every field of %s in %s is at least %.0f standard deviations from those of training, "+
				"as if in other units than %s: %w",
				cmp.Or(p.Name, "the array"), series.path, deviations, cmp.Or(s.layout.Inputs[i].Units, "theirs"),
				ErrOtherUnits)
		}
	}
	return err
}
