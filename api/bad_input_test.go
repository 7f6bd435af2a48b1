package api

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/num/quat"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/attention"
	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/dataset/shallowwater"
	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/graph/gradcheck"
	"github.com/sphaera/sphaera/graph/spin"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/ops"
	"github.com/sphaera/sphaera/perceptron"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/experiment"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// A spy is a forecast that lets its data be seen.
type spy struct{ data **task.Data }

func (spy) Describe() task.About { return task.Forecast{}.Describe() }

func (s spy) Pose(data *task.Data) (task.Problem, error) {
	*s.data = data
	return task.Forecast{}.Pose(data)
}

// valid returns a working value of each type, so that bad arguments also meet good ones.
func valid(t *testing.T) []any {
	band, layers := sphere.BandLimit(2), perceptron.RandomLayers(1, 2)
	x, labels := graph.NewArray(testkit.Normal[float64](1, 8), 4, 2), graph.Labels[float64]([]int{0, 1, 0, 1})
	line := graph.Layer(func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Linear("a", x, 2) })
	model, settings := graph.NewModel[float64](1, line), train.Settings{Loss: graph.CrossEntropy}
	step := must(model.CompileLoss(graph.CrossEntropy, x.Shape, labels.Shape))
	require.NoError(t, must(dataset.CreateFields("fields.nc", band.Grid(), 8)).Write(testkit.Normal[float64](1, 8*8)))
	require.NoError(t, train.Weights(model.Parameters()).Save("weights"))
	input := task.Input{File: "fields.nc"}
	work := job.Settings{
		Task:      "forecast",
		Folder:    "run",
		Epochs:    1,
		Overwrite: true,
		Source:    task.Source{Input: input},
		Options:   models.Options{Width: 2, Heads: 1, Depth: 1},
	}
	require.NoError(t, must(dataset.CreateCoefficients("coefficients.npy", band, 2)).Write(make([]float64, 2*band.Size())))
	require.NoError(t, must(dataset.CreateFields("north.nc", band.Grid(), 8)).Write(testkit.Normal[float64](2, 8*8)))
	vectors := must(dataset.NewVectors(must(dataset.Open("fields.nc", dataset.Options{})), must(dataset.Open("north.nc", dataset.Options{}))))
	images := dataset.LabelledImages{Images: dataset.Images{Height: 2, Width: 1, Pixels: []uint8{1, 2, 3, 9, 5, 0, 7, 7}}, Labels: []int{0, 1, 0, 1}}
	coeffs := graph.NewArray(testkit.Normal[float32](1, 2*8), 2, 1, 2, 2, 2)
	tasks := []experiment.Task{experiment.Denoise(coeffs, coeffs)}
	quick := experiment.Settings{Models: []string{"static"}, Epochs: 1, BandLimit: 4, Options: models.Options{Width: 4, Depth: 1}}
	keys, fields, run := mat.NewDense(2, 2, []float64{1, 0, 1, 2}), must(dataset.Open("fields.nc", dataset.Options{})), must(train.NewRun(model, train.InMemory(x, labels), settings))
	spherical, standard := attention.SphericalMultiHeadAttention{InChannels: 2, OutChannels: 2, Heads: 2}, attention.MultiHeadAttention{Width: 2, Heads: 2}
	speller := graph.NewModel[float64](1, func(s *graph.Scope, x *graph.Node) *graph.Node { return s.Embedding("a", x, 3, 3) })
	near := ops.Neighbourhood{From: sphere.Gauss(2, 2), Radius: 2}
	var draw *task.Draw
	var data *task.Data
	examples := must(task.Open(spy{&data}, work.Source))
	require.NoError(t, errors.Join(examples.Read(t.Context(), nil), examples.EachTraining(func(d *task.Draw) error { draw = d; return nil })))
	report := must(job.Train(t.Context(), work))
	trained := must(job.Load("run"))
	return []any{
		must(sphere.NewSpinPlan[float64](band.Grid(), band, 1)), must(sphere.NewPointPlan[float64](make([]sphere.Point, 4), band)), must(sphere.NewMaskedSpectrum(band.Grid(), nil, 2, 0)),
		near, ops.Basis{Rings: 1, Sectors: 1}, ops.Gating{Gates: []ops.Gate{{Spin: 1, Channels: 1}}, Grid: band.ProductGrid(), Band: band}, graph.Symmetry{Invariant: true},
		graph.LocalConvolution{Neighbourhood: near}, attention.NeighbourhoodAttention{Neighbourhood: near, Heads: 1}, attention.Gated{Scalars: 1, Vectors: 1},
		spin.Block{Hidden: spin.Channels{1, 1}}, spin.Channels{2}, spin.Fields{}, shallowwater.Solver{BandLimit: 2},
		must(dataset.CreateVariables("several.nc", band.Grid(), fields.Axes()[:0], dataset.Variable{Name: "a"})),
		sphere.Octahedral(2), sphere.ReducedGauss([]int{3, 5}),
		examples, examples.Layout(), examples.About(), work.Source, data, data.Input, draw, draw.Space, trained.Predictor(), task.Request{Input: input},
		task.Classify{Rotated: true}, must(trained.Evaluate(t.Context(), task.Evaluation{Request: task.Request{Input: input}, All: true})),
		models.Default(), models.Default().Describe(), report.Config, report.Config.Design(), dataset.Step{Months: 1}, dataset.Step{Seconds: 60},
		ops.Weighting{}, ops.Weighting{Classes: []float64{1, 2}}, graph.Weighting{}, graph.Weighting{Grid: sphere.Gauss(2, 2)}, graph.Axes{}, graph.Named{},
		graph.Arrays[float64]{"input": x}, graph.Shapes{"input": {4, 2}}, step.Summary(), must(step.Profile(1, x, labels)), graph.Loss(graph.CrossEntropy).Named(),
		attention.Positions{Most: 3}, attention.DecoderBlock{Attention: standard}, speller, must(attention.NewDecoder(speller, attention.Decoding[float64]{})), attention.Sampling{Tokens: 2},
		t.Context(), &bytes.Buffer{}, rand.New(rand.NewPCG(1, 1)), testkit.Normal[float64](1, 8), []int{2, 2}, []float64{0.5, 0.5},
		band, sphere.Band{LMax: 2, MMax: 1}, band.Grid(), sphere.HEALPix(1), sphere.EquiangularPoles(3, 4), sphere.DriscollHealy(4, 3), sphere.KindLobatto, sphere.KindHEALPix,
		must(sphere.NewPlan[float64](band.Grid(), band)), must(sphere.NewVectorPlan[float64](sphere.HEALPix(1), band)), sphere.Rotation{Beta: 1}, quat.Number{Real: 1, Jmag: 2},
		x, labels, coeffs, graph.NewArray(testkit.Normal[float64](1, 8), 2, 2, 2), graph.NewArray(testkit.Normal[float64](1, 8), 1, 1, 2, 2, 2),
		line, graph.Loss(graph.MeanSquare), graph.Normal(1), model, model.Parameters(), model.Parameters().All()[0], step, step.Gradients(),
		func(s *graph.Scope) *graph.Node { return s.Param("w", graph.Normal(1), 2).Sum() }, graph.Share{Count: 1, Pool: func(string, []float64) {}},
		func(in ...*gorgonia.Node) (*gorgonia.Node, error) { return ops.Sum(append(in, nil)[0]) }, ops.AttentionOptions{Causal: true},
		spherical, attention.SphericalMultiHeadAttention{InChannels: 2, OutChannels: 2, Heads: 1, Form: attention.Equivariant}, standard,
		attention.SphericalBlock{Attention: spherical}, attention.TransformerBlock{Attention: standard},
		keys, must(ensemble.NewHeads(keys, keys)), must(ensemble.Measure(graph.NewArray(testkit.Normal[float64](1, 8), 2, 2, 2), []float64{0, 1})),
		ensemble.Kernel(ensemble.DotProduct), ensemble.ScalingLaw{Constant: 1}, ensemble.Layer{Name: "a"}, gradcheck.Report{Checked: 1},
		layers[0], layers, perceptron.SimpleOptimizers(layers...), must(perceptron.BatchOptimizers(2, layers...))[0],
		must(perceptron.NewSequential(perceptron.Settings{}, layers...)), must(perceptron.NewProduct(perceptron.Settings{}, layers...)),
		fields, must(dataset.CreateFields("more.nc", band.Grid(), 4)), images, images.Images,
		must(dataset.NewPolarization(must(dataset.Open("north.nc", dataset.Options{})), fields, must(dataset.Open("north.nc", dataset.Options{})))),
		vectors, must(dataset.OpenCoefficients("coefficients.npy", dataset.CoefficientOptions{})), fields.Axes()[0], dataset.Date{Year: 2000, Month: 2, Day: 30},
		settings, train.InMemory(x, labels), train.SGD{Momentum: 0.5}, train.AdamW{Beta1: 0.5}, train.Constant(0.1), run, must(train.NewUpdater[float64](nil)), must(run.Checkpoint()),
		train.TensorOf(x), experiment.Interval{Trials: 2}, work, input, report, trained, tasks, quick, must(experiment.Compare(t.Context(), tasks, quick)),
	}
}

var shapes = [][]int{{2}, {2, 2}, {2, 2, 2}, {2, 2, 2, 2}, {2, 2, 2, 2, 2}, {2, 2, 2, 4}}

// A prober calls functions with arguments from its stock, and notes what went wrong in each.
type prober struct {
	stock
	faults map[string]string
}

func nameOf(f reflect.Value) string {
	return path.Base(strings.TrimSuffix(runtime.FuncForPC(f.Pointer()).Name(), "[...]"))
}

func (p *prober) replace(values ...any) {
	for _, v := range values {
		if _, known := p.kept[reflect.TypeOf(v)]; known {
			p.kept[reflect.TypeOf(v)] = []reflect.Value{}
		}
	}
	for _, v := range values {
		p.keep(reflect.ValueOf(v))
	}
}

// probe calls f inside a model's function if it needs a scope or its nodes, and then runs that model.
func (p *prober) probe(name string, f reflect.Value) {
	defer func() {
		if cause := recover(); cause != nil {
			p.faults[name] = fmt.Sprint(cause, "\n", string(debug.Stack()))
		}
	}()
	inModel := slices.ContainsFunc(slices.Collect(f.Type().Ins()), func(t reflect.Type) bool {
		return t == reflect.TypeFor[*graph.Scope]() || t == reflect.TypeFor[*graph.Node]() || t == reflect.TypeFor[[]*graph.Node]() ||
			t == reflect.TypeFor[graph.Axes]() || t == reflect.TypeFor[graph.Named]() || t == reflect.TypeFor[spin.Fields]()
	})
	if !inModel {
		g, nodes := gorgonia.NewGraph(), []any{gorgonia.NewScalar(gorgonia.NewGraph(), tensor.Float64)}
		for i, shape := range shapes {
			dtype := map[bool]tensor.Dtype{true: tensor.Float64, false: tensor.Float32}[p.IntN(10) > 0]
			nodes = append(nodes, gorgonia.NewTensor(g, dtype, len(shape), gorgonia.WithShape(shape...), gorgonia.WithName(fmt.Sprint(i))))
		}
		p.replace(nodes...)
		p.call(name, f)
		return
	}
	step, err := graph.Compile(graph.NewParameters[float64](1), graph.Training, func(s *graph.Scope) *graph.Node {
		var nodes, raw, picked []any
		for i, shape := range shapes {
			node := s.Param(fmt.Sprint(i), graph.Constant(1), shape...)
			nodes, raw = append(nodes, node), append(raw, node.Raw())
			picked = append(picked, node.Over(i-3), graph.Named{"input": node}, spin.Fields{Coeffs: node, Channels: [...]spin.Channels{{2}, {0, 1}}[i%2]})
		}
		p.replace(slices.Concat(nodes, raw, picked, []any{s})...)
		total := nodes[0].(*graph.Node).Sum()
		for _, result := range p.call(name, f) {
			nodes = append(nodes, result.Interface())
		}
		for _, node := range nodes {
			if node, is := node.(*graph.Node); is && node.Raw() != nil {
				total = total.Add(node.Sum())
			}
		}
		return total
	})
	if err == nil {
		_, err = step.Run()
	}
	p.judge(name, err)
}

// judge also counts a panic that was turned into an error, since that names no cause.
func (p *prober) judge(name string, err error) {
	if err != nil && strings.Contains(err.Error(), "panic") {
		p.faults[name] = err.Error()
	}
}

var unexported = regexp.MustCompile(`^\*?(?:perceptron|models)\.[a-z]`)

func (p *prober) call(name string, f reflect.Value) (results []reflect.Value) {
	var arguments []reflect.Value
	odds := pick(&p.stock, 1, 3, 3, 8)
	for t := range f.Type().Ins() {
		argument := p.draw(t, odds)
		// Only the library makes these, so a program never holds a bad one.
		if t == reflect.TypeFor[*graph.Scope]() || t == reflect.TypeFor[*graph.Parameter[float64]]() || unexported.MatchString(t.String()) {
			argument = p.kept[t][0]
		}
		arguments = append(arguments, argument)
	}
	if f.Type().IsVariadic() {
		results = f.CallSlice(arguments)
	} else {
		results = f.Call(arguments)
	}
	if len(results) > 0 {
		if err, failed := results[len(results)-1].Interface().(error); failed {
			p.judge(name, err)
			return nil
		}
	}
	for _, result := range results {
		if result.Kind() == reflect.Interface && !result.IsNil() {
			result = result.Elem()
		}
		if own(result.Type()) && result.Type() != reflect.TypeFor[*graph.Scope]() {
			p.keep(result)
		}
	}
	return results
}

// methodsToProbe lists the methods of every exported type, and of the unexported ones that calls have returned.
func (p *prober) methodsToProbe() map[string]reflect.Value {
	methods := map[string]reflect.Value{}
	add := func(kind reflect.Type) {
		receiver, _, _ := strings.Cut(strings.TrimPrefix(kind.String(), "*"), "[")
		for method := range kind.Methods() {
			name := receiver + "." + method.Name
			if own(kind) && !methods[name].IsValid() {
				methods[name] = method.Func
			}
		}
	}
	for _, kind := range exportedTypes {
		add(kind)
		add(reflect.PointerTo(kind))
	}
	for _, kind := range p.types {
		add(kind)
	}
	return methods
}

func TestNothingPanicsOnBadInput(t *testing.T) {
	testkit.TakesSeconds(t)
	if exportedFunctions == nil {
		rerunWithExports(t)
		return
	}
	const rounds = 30
	seed := uint64(1)
	if text := os.Getenv("SEED"); text != "" {
		must(fmt.Sscan(text, &seed))
	}
	t.Chdir(t.TempDir())
	p := &prober{stock{Rand: rand.New(rand.NewPCG(seed, 0)), kept: map[reflect.Type][]reflect.Value{}}, map[string]string{}}
	p.replace(valid(t)...)
	for round := range rounds {
		for _, f := range exportedFunctions {
			p.probe(nameOf(reflect.ValueOf(f)), reflect.ValueOf(f))
		}
		methods := p.methodsToProbe()
		for _, name := range slices.Sorted(maps.Keys(methods)) {
			if !strings.HasSuffix(name, ".Close") || round == rounds-1 {
				p.probe(name, methods[name])
			}
		}
	}
	t.Logf("called %d functions and %d methods", len(exportedFunctions), len(p.methodsToProbe()))
	for _, name := range slices.Sorted(maps.Keys(p.faults)) {
		t.Errorf("%s: %s", name, p.faults[name])
	}
}
