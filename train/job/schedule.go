package job

import (
	"cmp"
	"math"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/format1"
)

const leastEpochs, mostEpochs = 5, 500

// lengthens reports whether training ends with longer rollouts than it starts with.
func (t *trainer) lengthens() bool {
	return t.family.Describe().Unrolls && t.examples.Layout().Longest > 0
}

// giveUpIfHopeless uses up the patience of a run whose long rollouts would be wasted, unless the user
// has said how long to go on.
func (t *trainer) giveUpIfHopeless() {
	s := t.settings
	if !t.lengthens() || s.Patience > 0 || s.TimeLimit > 0 || t.ExtendedAt > 0 {
		return
	}
	// Such a run has patience for all its epochs.
	if epochs := t.referee.Patience; onlyMemorised(t.History, epochs) {
		t.referee.Waited = epochs
	}
}

// usualBatchSize is smaller where examples cost more, so that rollouts add nothing to the work of a run.
func (t *trainer) usualBatchSize() int {
	const ofSingleSteps = 32
	if !t.lengthens() {
		return ofSingleSteps
	}
	return max(int(ofSingleSteps/costOfStep(t.examples.Layout())), 1)
}

// The names of the optimisers.
const adamW, muon = "adamw", "muon"

const usualDecay = 0.01

func (t *trainer) optimizerName() string {
	if t.muonRate() > 0 && !t.began.isEarlier() {
		return cmp.Or(t.settings.Optimizer, muon)
	}
	return cmp.Or(t.settings.Optimizer, adamW)
}

// muonRate is 0 unless Muon is the family's choice for the task.
func (t *trainer) muonRate() float64 { return t.family.Describe().MuonRates[t.examples.About().Name] }

func (t *trainer) optimizer(decay float64) train.Optimizer {
	// Adam divides by this where a gradient is only rounding, as a bias before a norm has.
	// The usual 1e-8 lets such weights drift.
	const epsilon = 1e-6
	usual := train.AdamW{WeightDecay: decay, Epsilon: epsilon}
	if t.optimizerName() == muon {
		return train.Muon{AdamW: usual}
	}
	return usual
}

// schedule is that of a run on single steps.
func (b beginning) schedule(peak float64) train.Schedule {
	if b.Config.Format == 1 {
		return format1.Schedule(peak)
	}
	return train.OneCycle(peak)
}

// training fills in the length and the rate of a run.
func (t *trainer) training() (settings train.Settings, patience int) {
	// Weights that have been trained need only be nudged.
	const tuningShare = 0.25
	s, own, usual := t.settings, t.family.Describe(), t.examples.About()
	_, count, _, _ := t.examples.Counts()
	size := min(cmp.Or(s.BatchSize, own.BatchSize, t.usualBatchSize()), count)
	steps, rate := float64(cmp.Or(own.Steps, usual.Steps)), cmp.Or(own.Rate, usual.Rate)
	if t.optimizerName() == muon {
		rate = cmp.Or(t.muonRate(), rate)
	}
	if t.parent != nil {
		steps, rate = tuningShare*steps, tuningShare*rate
	}
	// A family's own run is made for dynamics. In that many steps, a downscaler learns its examples' detail by heart.
	const downscalingShare = 0.25
	if t.examples.Layout().Coarse != "" && own.Steps > 0 {
		steps *= downscalingShare
	}
	if t.lengthens() && own.Steps > 0 {
		steps *= workShare / costOfStep(t.examples.Layout())
	}
	rate = cmp.Or(s.Rate, rate)
	perEpoch := (count + size - 1) / size
	settings = train.Settings{
		Epochs:    cmp.Or(s.Epochs, min(max(int(steps)/perEpoch, leastEpochs), mostEpochs)),
		BatchSize: size,
		Seed:      s.Seed,
		Extend:    s.Extend,
		Optimizer: t.optimizer(usualDecay), Rate: t.began.schedule(rate), ClipNorm: 1,
	}
	t.peakRate, t.batchSize = rate, size
	patience = max(leastEpochs, settings.Epochs/3)
	if t.lengthens() && !t.ofFormat1() {
		// Validation may stall on single steps, and the long rollouts are still to come.
		settings.Rate, patience = twoCycles(rate), settings.Epochs
		settings.Optimizer = t.optimizer(rolloutDecay(t.examples.Layout()))
		t.stage.firstLong.Store(int64(singleSteps(settings.Epochs * perEpoch)))
	}
	if s.TimeLimit > 0 {
		patience = timedEpochs
		t.stage.firstLong.Store(math.MaxInt64)
	}
	return settings, cmp.Or(s.Patience, patience)
}
