package models

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/num/quat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/perceptron"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/task"
)

var (
	quaternionTransport = stackFamily{"quaternion-transport", perceptron.Transport, ""}
	quaternionConsume   = stackFamily{
		"quaternion-consume", perceptron.Consume, ", and its rule ignores the labels' signs",
	}
)

// A stackFamily classifies without gradients.
// It reduces a sample to one quaternion, and gives that to a stack of perceptrons for each class.
type stackFamily struct {
	name   string
	rule   perceptron.Rule
	caveat string
}

func (f stackFamily) Describe() About {
	return About{
		Name:        f.name,
		Help:        "quaternion perceptrons, for classes",
		OnlyClasses: true,
		Width:       16,
		Depth:       2,
		Dtype:       "float64",
		Loss:        "error rate",
	}
}

func (f stackFamily) New(d Design) (_ Model, err error) {
	if err := f.Describe().Check(d); err != nil {
		return nil, err
	}
	m := &stackModel{stackFamily: f, design: d}
	if d.OnGrid() {
		m.plan, err = sphere.NewPlan[float64](d.Grid, d.Band)
		if err != nil {
			return nil, err
		}
	}
	m.stacks, err = newStacks(f.rule, len(d.Classes), d.Depth, d.Seed)
	return m, err
}

type stackModel struct {
	stackFamily
	design  Design
	plan    *sphere.Plan[float64]
	encoder *encoder

	turn   sync.Mutex
	stacks *stacks
}

// seesRotation reports whether the task gives each sample's quaternion itself, so that there is no encoder.
func (m *stackModel) seesRotation() bool { return m.design.Hint == task.RotationHint }

// features counts what the encoder takes: each degree of each channel.
func (m *stackModel) features() (count int) {
	for _, v := range m.design.Inputs {
		count += v.Channels * m.design.Band.LMax
	}
	return count
}

func (m *stackModel) Summary() (Summary, error) {
	weights, caveat := len(m.stacks.weights().Data), m.caveat
	if backend.Chosen() != nil {
		caveat += ". It has no form for a device, and ran on the CPU"
	}
	if m.seesRotation() {
		return Summary{weights, "sees the rotation's quaternion, not the field" + caveat}, nil
	}
	return Summary{weights + (1+encoderAxes)*m.features(), "sees three numbers of each sample" + caveat}, nil
}

// rowsOf returns, for each sample, its quaternion or else its log power spectrum.
func (m *stackModel) rowsOf(b task.Batch) (rows []float64, err error) {
	const floor = 1e-12 // for a blank image
	band, count := m.design.Band, b.Inputs.Len()
	if want := m.design.InputShape(count); b.Inputs.Validate() != nil || !slices.Equal(b.Inputs.Shape, want) {
		return nil, fmt.Errorf("the model takes the shape %v, not %v", want, b.Inputs.Shape)
	}
	if m.seesRotation() {
		if len(b.Hints.Data) != 4*count {
			return nil, fmt.Errorf("%s was trained on rotations, not on fields", m.name)
		}
		return slices.Clone(b.Hints.Data), nil
	}
	coeffs := b.Inputs.Data
	if m.plan != nil {
		coeffs, err = m.plan.Analyze(nil, coeffs)
		if err != nil {
			return nil, err
		}
	}
	for sample := range slices.Chunk(coeffs, len(coeffs)/count) {
		for field := range slices.Chunk(sample[:m.features()/band.LMax*band.Size()], band.Size()) {
			for _, square := range task.DegreeSquares(field, band) {
				rows = append(rows, math.Log(square+floor))
			}
		}
	}
	return rows, nil
}

func (m *stackModel) pointsOf(rows []float64) (points []quat.Number) {
	if !m.seesRotation() {
		return m.encoder.encode(mat.NewDense(len(rows)/m.features(), m.features(), rows))
	}
	for values := range slices.Chunk(rows, 4) {
		points = append(points, quaternionOf(values))
	}
	return points
}

func quaternionOf(v []float64) quat.Number {
	return quat.Number{Real: v[0], Imag: v[1], Jmag: v[2], Kmag: v[3]}
}

// Learn fits the encoder.
// Every rank of a group then takes the same steps, since a stack learns from one sample at a time.
func (m *stackModel) Learn(examples *task.Prepared, settings train.Settings) (_ Run, err error) {
	var b task.Batch
	var rows []float64
	r := &stackRun{stacks: m.stacks, settings: settings}
	_, count, _, _ := examples.Counts()
	for i := range count {
		if err := examples.Load(&b, []train.Sample{
			{Index: i, Rand: rand.New(rand.NewPCG(settings.Seed, uint64(i)))},
		}); err != nil {
			return nil, err
		}
		row, err := m.rowsOf(b)
		if err != nil {
			return nil, err
		}
		rows, r.labels = append(rows, row...), append(r.labels, int(b.Targets.Data[0]))
	}
	if count == 0 || settings.Rate == nil {
		return nil, errors.New("the stacks need examples and a rate")
	}
	if !m.seesRotation() {
		m.encoder, err = fitEncoder(mat.NewDense(count, m.features(), rows), r.labels, len(m.design.Classes))
		if err != nil {
			return nil, err
		}
	}
	r.points = m.pointsOf(rows)
	return r, nil
}

func (m *stackModel) Predict(b task.Batch) (graph.Array[float64], error) {
	rows, err := m.rowsOf(b)
	if err != nil || m.encoder == nil && !m.seesRotation() {
		return graph.Array[float64]{}, cmp.Or(err, errors.New("the stacks have not been trained"))
	}
	m.turn.Lock()
	defer m.turn.Unlock()
	return m.stacks.score(m.pointsOf(rows))
}

func (m *stackModel) Weights() train.Archive {
	a := train.NewArchive()
	a.Tensors["stacks"] = train.TensorOf(m.stacks.weights())
	if m.encoder != nil {
		a.Tensors["encoder.centre"] = train.TensorOf(graph.NewArray(m.encoder.centre, m.features()))
		directions := graph.NewArray(m.encoder.directions.RawMatrix().Data, m.features(), encoderAxes)
		a.Tensors["encoder.directions"] = train.TensorOf(directions)
	}
	return a
}

func (m *stackModel) Assign(weights train.Archive) error {
	centre := weights.Tensors["encoder.centre"].Data
	directions := weights.Tensors["encoder.directions"].Data
	own := weights.Tensors["stacks"]
	if own.Len() != len(m.design.Classes) ||
		!m.seesRotation() && (len(centre) != m.features() || len(directions) != encoderAxes*m.features()) {
		return errors.New("its weights do not match its configuration")
	}
	assigned, err := stacksFrom(own.Array)
	if err != nil {
		return err
	}
	m.stacks = assigned
	if !m.seesRotation() {
		m.encoder = &encoder{centre, mat.NewDense(m.features(), encoderAxes, directions)}
	}
	return nil
}
