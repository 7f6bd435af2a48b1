package train

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/sphaera/sphaera/graph"
)

// The parts of a checkpoint.
const (
	weightsPrefix = "weights."
	firstPrefix   = "moment1."
	secondPrefix  = "moment2."
	runKey        = ownPrefix + "run"
)

type runRecord struct {
	Settings     map[string]string `json:"settings"`
	Step         int               `json:"step"`
	EpochLoss    float64           `json:"epoch_loss"`
	EpochSamples int               `json:"epoch_samples"`
	// Updates counts the optimiser's steps for each parameter.
	Updates map[string]int `json:"updates"`
}

// Checkpoint returns all that the run needs to go on: weights, optimiser, schedule, random state and place
// in the data. Call it from a hook, or after Continue has returned. Add tensors and texts of your own, and Save it.
func (r *Run[T]) Checkpoint() (Archive, error) {
	if r == nil || r.model == nil {
		return Archive{}, errNoRun
	}
	if r.failure != nil {
		return Archive{}, r.failure
	}
	a, record := NewArchive().With(weightsPrefix, Weights(r.model.Parameters())), runRecord{r.describe(), r.at.done, r.at.epochLoss, r.at.epochSamples, map[string]int{}}
	for p, m := range r.updater.moments {
		record.Updates[p.Name], a.Tensors[firstPrefix+p.Name] = m.steps, TensorOf(graph.NewArray(m.first, p.Shape...))
		if m.second != nil {
			a.Tensors[secondPrefix+p.Name] = TensorOf(graph.NewArray(m.second, p.Shape...))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Tensors)) {
		if slices.ContainsFunc(a.Tensors[name].Data, func(v float64) bool { return !finite(v) }) {
			return Archive{}, fmt.Errorf("train: %s is %w: lower the rate", name, ErrNotFinite)
		}
	}
	text, err := json.Marshal(record)
	a.Texts[runKey] = string(text)
	return a, err
}

// describe has the settings that a checkpoint must share with the run that it continues.
func (r *Run[T]) describe() map[string]string {
	const probes = 64
	rates := fnv.New32a()
	for i := range probes {
		_, _ = fmt.Fprintf(rates, "%.6g ", r.settings.Rate(i*(r.at.total-1)/(probes-1), r.at.total))
	}
	plan, _ := r.settings.plan(r.data.Len())
	rule := r.updater.rule
	return map[string]string{
		"dtype": fmt.Sprintf("%T", T(0)), "samples": fmt.Sprint(plan.samples), "epochs": fmt.Sprint(plan.epochs), "batch size": fmt.Sprint(plan.size),
		"seed": fmt.Sprint(r.settings.Seed), "clip norm": fmt.Sprint(r.settings.ClipNorm),
		"schedule":  fmt.Sprintf("from %.6g (%08x)", r.settings.Rate(0, r.at.total), rates.Sum32()),
		"optimizer": fmt.Sprint(rule.adaptive, rule.beta1, rule.beta2, rule.epsilon, rule.coupled, rule.decoupled),
	}
}

// Restore puts the run where a Checkpoint was taken. It is an error that changes
// nothing if that had other settings, another number of samples or another model.
func (r *Run[T]) Restore(a Archive) error {
	if r == nil || r.model == nil {
		return errNoRun
	}
	var record runRecord
	if err := json.Unmarshal([]byte(a.Texts[runKey]), &record); err != nil {
		return errors.New("train: this is no checkpoint: it does not record a run")
	}
	now := r.describe()
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if record.Settings[name] != now[name] {
			return fmt.Errorf("train: the checkpoint does not match this run: its %s is %s, not %s", name, record.Settings[name], now[name])
		}
	}
	if record.Step < 0 || record.Step > r.at.total {
		return fmt.Errorf("train: the checkpoint is damaged: it is at step %d of %d", record.Step, r.at.total)
	}
	restored := map[string]*moments[T]{}
	for name, steps := range record.Updates {
		m, size := &moments[T]{steps, converted[T](a.Tensors[firstPrefix+name].Data), converted[T](a.Tensors[secondPrefix+name].Data)}, len(a.Tensors[weightsPrefix+name].Data)
		if restored[name] = m; size == 0 || len(m.first) != size || r.updater.rule.adaptive && len(m.second) != size {
			return fmt.Errorf("train: the checkpoint is damaged: it lacks the optimiser's state for %q", name)
		}
	}
	if weights := a.Within(weightsPrefix); len(weights.Tensors) > 0 || record.Step > 0 {
		if err := r.assign(weights); err != nil {
			return err
		}
	}
	clear(r.updater.moments)
	for name, m := range restored {
		r.updater.moments[r.model.Parameters().Get(name)] = m
	}
	r.at, r.good, r.failure = place{record.Step, r.at.total, record.EpochLoss, record.EpochSamples}, snapshot[T]{}, nil
	return nil
}

// assign builds the model first, so that the weights are checked against its parameters.
func (r *Run[T]) assign(weights Archive) error {
	var inputs, targets graph.Array[T]
	if err := r.data.Load(&inputs, &targets, []Sample{{0, r.settings.generator(dataStream, 0)}}); err != nil {
		return fmt.Errorf("train: %w", err)
	}
	if _, err := r.model.CompileLoss(r.settings.Loss, inputs.Shape, targets.Shape); err != nil {
		return err
	}
	return Assign(r.model.Parameters(), "", weights)
}
