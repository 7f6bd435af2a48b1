package job

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// A run stores weights and settings, but not the code of a user's family or task. If that changes, the old weights may
// still fit, and would give wrong results. So a run also stores a probe: a few numbers from what that code gave.
type probe []float64

// probeKey has the probe of a model's own weights.
const probeKey = "sphaera.probe"

func probeOf(arrays ...[]float64) probe {
	const sums = 8
	p, draws := make(probe, sums), rand.NewPCG(0, 0)
	for _, values := range arrays {
		for _, v := range values {
			draw := draws.Uint64()
			p[draw%sums] += (float64(draw>>63)*2 - 1) * v
		}
	}
	if !isFinite(floats.Sum(p)) {
		return nil
	}
	return p
}

// contradicts allows for another processor's rounding. A probe that is empty says nothing.
func (p probe) contradicts(other probe) bool {
	const tolerance = 1e-3
	if len(p) == 0 || len(p) != len(other) {
		return false
	}
	return floats.Distance(p, other, 2) > tolerance*floats.Norm(p, 2)
}

// repeatable returns no probe for code that draws randomness of its own.
func repeatable(take func() probe) probe {
	first := take()
	if first.contradicts(take()) {
		return nil
	}
	return first
}

// probeModel is for a user's family alone: ours keep what they do for every stored design.
func probeModel(model models.Model, c Config) probe {
	if _, err := models.Named(c.Model); err == nil {
		return nil
	}
	shape, size := c.Design().InputShape(1), 1
	for _, n := range shape {
		size *= n
	}
	inputs, rng := make([]float64, size), rand.New(rand.NewPCG(0, 0))
	deviation := 1.0
	if !c.Design().OnGrid() {
		deviation = math.Sqrt(2*math.Pi) / float64(c.BandLimit) // which gives a mean square of about 1
	}
	for i := range inputs {
		inputs[i] = deviation * (2*rng.Float64() - 1)
	}
	outputs, err := model.Predict(task.Batch{Inputs: graph.NewArray(inputs, shape...)})
	if err != nil {
		return nil // it needs more than fields
	}
	return probeOf(outputs.Data)
}

// probeTask looks at one draw of the first training example.
func probeTask(examples *task.Prepared) probe {
	var b task.Batch
	if examples.Load(&b, []train.Sample{{Rand: rand.New(rand.NewPCG(0, 0))}}) != nil {
		return nil
	}
	return probeOf(b.Inputs.Data, b.Targets.Data)
}

var errOtherCode = errors.New("the code of its family now gives other results from the same weights")

// checkProbe takes a model that has the weights of an archive.
func checkProbe(model models.Model, c Config, a train.Archive) error {
	var saved probe
	if json.Unmarshal([]byte(a.Texts[probeKey]), &saved) == nil && len(saved) > 0 &&
		saved.contradicts(probeModel(model, c)) {
		return errOtherCode
	}
	return nil
}
