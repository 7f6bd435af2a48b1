package train

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/graph"
)

// The parts of a checkpoint.
const (
	weightsPrefix = "weights."
	averagePrefix = "average."
	bestPrefix    = "best."
	runKey        = ownPrefix + "run"
)

func momentPrefix(i int) string { return fmt.Sprintf("moment%d.", i+1) }

type runRecord struct {
	Settings     map[string]string `json:"settings"`
	Step         int               `json:"step"`
	EpochLoss    float64           `json:"epoch_loss"`
	EpochSamples int               `json:"epoch_samples"`
	// Updates counts the optimiser's steps for each parameter.
	Updates map[string]int `json:"updates"`
	// Frozen is nil in format 1, which does not record it.
	Frozen     []string `json:"frozen"`
	Validation Standing `json:"validation,omitzero"`
}

// Checkpoint returns all that the run needs to go on: weights, optimiser, schedule, random state, place in the data,
// frozen parameters, and the average and the best weights. Call it from a hook, or after Continue has returned. Add
// tensors and texts of your own, and Save it.
func (r *Run[T]) Checkpoint() (Archive, error) {
	if r == nil || r.model == nil {
		return Archive{}, errNoRun
	}
	if err := cmp.Or(r.failure, r.fetchState()); err != nil {
		return Archive{}, err
	}
	a := NewArchive().With(weightsPrefix, Weights(r.model.Parameters())).With(weightsPrefix, r.trained.archive()).
		With(averagePrefix, r.average.archive()).With(bestPrefix, r.best.archive())
	record := runRecord{
		Settings: r.describe(r.at.total), Step: r.at.done, EpochLoss: r.at.epochLoss, EpochSamples: r.at.epochSamples,
		Updates: map[string]int{}, Frozen: []string{}, Validation: r.referee.Standing,
	}
	for _, g := range r.groups.all {
		for p, m := range g.updater.moments {
			record.Updates[p.Name] = m.steps
			for i, moment := range m.arrays {
				a.Tensors[momentPrefix(i)+p.Name] = TensorOf(graph.NewArray(moment, p.Shape...))
			}
		}
	}
	for _, p := range r.model.Parameters().All() {
		if p.Frozen() {
			record.Frozen = append(record.Frozen, p.Name)
		}
	}
	slices.Sort(record.Frozen)
	for _, name := range slices.Sorted(maps.Keys(a.Tensors)) {
		if slices.ContainsFunc(a.Tensors[name].Data, func(v float64) bool { return !finite(v) }) {
			return Archive{}, fmt.Errorf("train: %s is %w: lower the rate", name, ErrNotFinite)
		}
	}
	text, err := json.Marshal(record)
	a.Texts[runKey] = string(text)
	return a, err
}

// describe has the settings that a checkpoint must share with the run that it continues, for a run of that many steps.
func (r *Run[T]) describe(total int) map[string]string {
	plan, _ := r.settings.plan(r.data.count)
	rest := r.groups.all[len(r.groups.all)-1]
	settings := map[string]string{
		"dtype":      fmt.Sprintf("%T", T(0)),
		"samples":    fmt.Sprint(plan.samples),
		"epochs":     fmt.Sprint(plan.epochs),
		"batch size": fmt.Sprint(plan.size),
		"seed":       fmt.Sprint(r.settings.Seed), "clip norm": fmt.Sprint(r.settings.ClipNorm),
		"schedule": rest.Rate.describe(total), "optimizer": rest.updater.description,
	}
	for i, g := range r.groups.all[:len(r.groups.all)-1] {
		settings[fmt.Sprint("parameter group ", i)] = fmt.Sprintf("%q by %s %s", g.Names, g.updater.description,
			g.Rate.describe(total))
	}
	// The rest are left out unless they are set, as in the checkpoints of format 1.
	optional := map[string]string{
		"micro-batch size": fmt.Sprint(r.settings.MicroBatchSize), "average": fmt.Sprint(r.settings.Average),
		"patience": fmt.Sprint(r.settings.Patience), "keeping of the best": fmt.Sprint(r.settings.KeepBest),
	}
	if r.validator != nil {
		optional["validation samples"] = fmt.Sprint(r.validator.data.count)
	}
	maps.DeleteFunc(optional, func(_, text string) bool { return text == "0" || text == "false" })
	maps.Copy(settings, optional)
	return settings
}

// describe knows a schedule by its rates at evenly spread steps.
func (s Schedule) describe(total int) string {
	const probes = 64
	rates := fnv.New32a()
	for i := range probes {
		_, _ = fmt.Fprintf(rates, "%.6g ", s(i*(total-1)/(probes-1), total))
	}
	return fmt.Sprintf("from %.6g (%08x)", s(0, total), rates.Sum32())
}

var errNoCheckpoint = errors.New("train: this is no checkpoint: it does not record a run")

// Restore puts the run where a Checkpoint was taken, and freezes the parameters that were frozen then. It is
// an error that changes nothing if that had other settings, another number of samples or another model.
func (r *Run[T]) Restore(a Archive) error {
	if r == nil || r.model == nil {
		return errNoRun
	}
	var record runRecord
	if err := json.Unmarshal([]byte(a.Texts[runKey]), &record); err != nil {
		return errNoCheckpoint
	}
	extended, err := r.match(record)
	if err != nil {
		return err
	}
	restored, err := r.momentsFrom(a, record)
	if err != nil {
		return err
	}
	weights := a.Within(weightsPrefix)
	average, averageErr := otherWeights(a, averagePrefix, r.settings.Average > 0 && record.Step > 0)
	best, bestErr := otherWeights(a, bestPrefix, r.settings.KeepBest && record.Validation.BestEpoch > 0)
	if err := cmp.Or(averageErr, bestErr); err != nil {
		return err
	}
	if len(weights.Tensors) > 0 || record.Step > 0 {
		if err := r.assign(weights, record.Frozen); err != nil {
			return err
		}
	}

	parameters := r.model.Parameters()
	if r.compiled != nil {
		r.compiled = &compiledUpdate[T]{}
	}
	for _, g := range r.groups.all {
		clear(g.updater.moments)
	}
	for name, m := range restored {
		r.groups.all[r.groups.indexOf(name)].updater.moments[parameters.Get(name)] = m
	}
	r.at = place{record.Step, r.at.total, record.EpochLoss, record.EpochSamples}
	r.failure = nil
	r.saved = -1
	r.restored = record.Step > 0
	r.average = snapshotFrom(parameters, average)
	r.best = snapshotFrom(parameters, best)
	r.good = snapshot[T]{}
	r.trained = snapshot[T]{}
	r.referee.Standing = record.Validation
	if extended {
		r.referee.Waited = 0
	}
	return nil
}

// match returns an error unless the record is of this run, and reports whether this one has more epochs.
func (r *Run[T]) match(record runRecord) (extended bool, _ error) {
	plan, _ := r.settings.plan(r.data.count)
	total, then := r.at.total, maps.Clone(record.Settings)
	epochs, _ := strconv.Atoi(then["epochs"])
	extended = epochs > 0 && epochs < plan.epochs
	if extended && r.settings.Extend {
		total = epochs * plan.perEpoch
	}
	now := r.describe(total)
	if r.settings.Extend && epochs > 0 && epochs <= plan.epochs {
		for _, free := range []string{"epochs", "patience"} {
			delete(now, free)
			delete(then, free)
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(now)), maps.Keys(then))
	slices.Sort(names)
	for _, name := range names {
		if then[name] == now[name] {
			continue
		}
		err := fmt.Errorf("train: the checkpoint does not match this run: %s", mismatch(name, then[name], now[name]))
		if name == "epochs" && extended {
			return false, fmt.Errorf("%w: to train it for longer, ask to extend it", err)
		}
		return false, err
	}
	if record.Step < 0 || record.Step > total {
		return false, fmt.Errorf("train: the checkpoint is damaged: it is at step %d of %d", record.Step, total)
	}
	return extended, nil
}

func (r *Run[T]) momentsFrom(a Archive, record runRecord) (map[string]*moments[T], error) {
	restored := map[string]*moments[T]{}
	for name, steps := range record.Updates {
		m, size := &moments[T]{steps: steps}, len(a.Tensors[weightsPrefix+name].Data)
		for i := range r.groups.all[r.groups.indexOf(name)].updater.method.Moments() {
			m.arrays = append(m.arrays, converted[T](a.Tensors[momentPrefix(i)+name].Data))
		}
		if size == 0 || slices.ContainsFunc(m.arrays, func(moment []T) bool { return len(moment) != size }) {
			return nil, fmt.Errorf("train: the checkpoint is damaged: it lacks the optimiser's state for %q", name)
		}
		restored[name] = m
	}
	return restored, nil
}

// otherWeights returns a second set of weights if the run needs it.
// Under any other settings, that prefix is the user's own.
func otherWeights(a Archive, prefix string, needed bool) (Archive, error) {
	if !needed {
		return Archive{}, nil
	}
	part := a.Within(prefix)
	fits := len(part.Tensors) > 0
	for name, t := range part.Tensors {
		fits = fits && len(t.Data) == len(a.Tensors[weightsPrefix+name].Data)
	}
	if !fits {
		return Archive{}, fmt.Errorf("train: the checkpoint is damaged: its tensors %q do not match its weights",
			prefix+"*")
	}
	return part, nil
}

// assign builds the model first, so that the weights are checked against its parameters.
func (r *Run[T]) assign(weights Archive, frozen []string) error {
	var one examples[T]
	if err := one.load(r.data, []Sample{{Rand: r.settings.generator(dataStream, 0)}}); err != nil {
		return err
	}
	if _, err := r.model.CompileNamedLoss(graph.Training, r.steps.loss, one.inputs.Shapes(),
		one.targets.Shapes()); err != nil {
		return err
	}
	parameters := r.model.Parameters()
	if err := Assign(parameters, "", weights); err != nil || frozen == nil {
		return err
	}
	// In this order a name comes before those in its scope, which Freeze would also change.
	for _, name := range slices.Sorted(maps.Keys(weights.Tensors)) {
		var err error
		switch _, was := slices.BinarySearch(frozen, name); {
		case was && !parameters.Get(name).Frozen():
			err = parameters.Freeze(name)
		case !was && parameters.Get(name).Frozen():
			err = parameters.Unfreeze(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
