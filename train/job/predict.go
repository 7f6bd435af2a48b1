package job

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/atomicfile"
	"github.com/sphaera/sphaera/internal/npy"
	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/internal/table"
	"github.com/sphaera/sphaera/train/internal/team"
)

// PredictFile writes a prediction for every sample of the input, whole or not at all. The input may have any
// grid that holds the model's band limit. Its Variables are by default those that the model was trained on.
//
// Fields are written as by [dataset.Fields.CreateLike]. Forecast number i is for one step after input number i.
// Classes go to a .csv file, with their probabilities, or to a .npy file of labels. It returns notes for the user.
func (m *Model) PredictFile(ctx context.Context, in Input, output string) (notes []string, err error) {
	if m == nil || m.predict == nil {
		return nil, errNoModel
	}
	s, err := m.open(in)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	if most, _ := s.mostDegrees(); most < m.config.BandLimit {
		return nil, fmt.Errorf("%s: its grid holds a band limit of up to %d, and the model needs %d", in.File, most, m.config.BandLimit)
	}
	for i, labels := range m.config.InputLabels {
		if err := s.matchChannels(i, labels); err != nil {
			return nil, fmt.Errorf("%s: %w", in.File, err)
		}
	}
	s.band = m.config.band()
	for i, f := range s.fields {
		notes = append(notes, fmt.Sprintf("Found %v.", f))
		if trained := m.config.Inputs[i].Units; trained != "" && f.Units() != "" && !strings.EqualFold(trained, f.Units()) {
			notes = append(notes, fmt.Sprintf("Its units are %q, but the model was trained on %q. Nothing is converted.", f.Units(), trained))
		}
	}
	defer func() { notes = append(notes, s.fillNotes()...) }()
	each := func(visit func(sample int, prediction []float64) error) error {
		return s.each(ctx, &team.Team{Group: team.Alone{}}, func(first int, batch []float64) error {
			count := len(batch) / s.sampleSize()
			outputs, err := m.Predict(graph.NewArray(batch, m.config.shapeOf(count, m.config.Inputs)...))
			for i := 0; i < count && err == nil; i++ {
				err = visit(first+i, outputs.Data[i*len(outputs.Data)/count:][:len(outputs.Data)/count])
			}
			return err
		})
	}
	if m.config.Task == Classify {
		return notes, m.writeClasses(output, s, each)
	}
	if m.config.Task == Forecast {
		notes = append(notes, "Each field is the forecast for one step after the input's field in its place.")
	}
	return notes, m.writeFields(output, s, each)
}

type predictions func(visit func(sample int, prediction []float64) error) error

func (m *Model) open(in Input) (*source, error) {
	c := m.config
	if len(in.Variables) == 0 {
		for _, v := range c.Inputs {
			in.Variables = append(in.Variables, v.Name)
		}
		// A lone variable may have any name.
		if s, err := m.open(in); err == nil || len(c.Inputs) > 1 || errors.Is(err, dataset.ErrMissingValues) {
			return s, err
		}
		in.Variables = []string{""}
	}
	if len(in.Variables) != len(c.Inputs) {
		return nil, fmt.Errorf("the model takes %d variables, not %d", len(c.Inputs), len(in.Variables))
	}
	in.Variables = inTrainedOrder(in.Variables, c.Inputs)
	s, err := openSource(in, c.Inputs)
	if !errors.Is(err, dataset.ErrWhichGrid) {
		return s, err
	}
	in.Options.Grid = c.Grid
	if s, assumedErr := openSource(in, c.Inputs); assumedErr == nil {
		if s.fields[0].Grid() == c.Grid.Grid(c.NLat, c.NLon) {
			return s, nil
		}
		err = errors.Join(err, s.close())
	}
	return nil, err
}

func (m *Model) writeFields(path string, s *source, each predictions) error {
	variables, drop := m.outputsFor(s)
	w, err := s.fields[0].CreateLike(path, variables, drop...)
	if err != nil {
		return err
	}
	defer w.Close()
	return each(func(sample int, prediction []float64) (err error) {
		channels := channelsOf(m.config.Outputs) / len(variables)
		for i := 0; i < len(variables)*channels && err == nil; i++ {
			index := sample
			if drop == nil {
				index = s.fieldOf(0, sample, i%channels)
			}
			err = w.Write(i/channels, index, prediction[i*s.band.Size():][:s.band.Size()], s.band)
		}
		return err
	})
}

// outputsFor gives the results all the axes of the first input if they fit those. Otherwise
// each channel becomes a variable, and drop has the axes that do not count samples.
func (m *Model) outputsFor(s *source) (variables []dataset.Variable, drop []int) {
	c, first := m.config, s.fields[0]
	fits := !slices.ContainsFunc(c.Outputs, func(v Variable) bool { return v.Channels != s.variables[0].Channels })
	comment := map[Task]string{Forecast: "The forecast for one step after each time."}[c.Task]
	for i, v := range c.Outputs {
		if c.Task != Regress {
			v.Name, v.Units = s.variables[i].Name, cmp.Or(s.variables[i].Units, v.Units)
		}
		for channel := range v.Channels {
			if fits || v.Channels == 1 {
				variables = append(variables, dataset.Variable{Name: v.Name, Units: v.Units, Comment: comment})
				break
			}
			variables = append(variables, dataset.Variable{Name: fmt.Sprint(cmp.Or(v.Name, "field"), "_", channel), Units: v.Units, Comment: comment})
		}
	}
	if fits {
		return variables, nil
	}
	drop = []int{}
	for axis := range first.Shape() {
		if s.variables[0].Channels > 1 && (s.samples == 1 || axis != sampleAxis(first)) {
			drop = append(drop, axis)
		}
	}
	return variables, drop
}

func (m *Model) writeClasses(path string, s *source, each predictions) error {
	classes, samples := m.config.Classes, s.samples
	// The samples' coordinates come last, after the columns that scripts know.
	var along []dataset.Axis
	if axes, k := s.fields[0].Axes(), sampleAxis(s.fields[0]); k < len(axes) && axes[k].Len == samples && (axes[k].Values != nil || axes[k].Labels != nil) {
		along = axes[k : k+1]
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return atomicfile.Write(path, func(file io.Writer) error {
			w, cells := csv.NewWriter(file), []string{"sample", "label"}
			for _, class := range classes {
				cells = append(cells, "p("+class+")")
			}
			for _, a := range along {
				cells = append(cells, table.AsText(a.Name))
			}
			err := errors.Join(w.Write(cells), each(func(sample int, probabilities []float64) error {
				cells = append(cells[:0], strconv.Itoa(sample), table.AsText(classes[floats.MaxIdx(probabilities)]))
				for _, p := range probabilities {
					cells = append(cells, strconv.FormatFloat(p, 'g', 6, 64))
				}
				for _, a := range along {
					cells = append(cells, table.AsText(a.Label(sample)))
				}
				return w.Write(cells)
			}))
			w.Flush()
			return cmp.Or(err, w.Error())
		})
	case ".npy":
		numbers := make([]float64, len(classes))
		for i, class := range classes {
			var err error
			if numbers[i], err = strconv.ParseFloat(class, 64); err != nil {
				return fmt.Errorf("cannot write %s: the label %q is no number, so the name must end in .csv", path, class)
			}
		}
		return atomicfile.Write(path, func(w io.Writer) error {
			raw := npy.Header(stored.Float, []int{samples})
			err := each(func(_ int, probabilities []float64) error {
				raw = stored.AppendFloat64s(raw, binary.LittleEndian, numbers[floats.MaxIdx(probabilities):][:1])
				return nil
			})
			if err == nil {
				_, err = w.Write(raw)
			}
			return err
		})
	}
	return fmt.Errorf("cannot write %s: the name of a file of classes must end in .csv or .npy", path)
}
