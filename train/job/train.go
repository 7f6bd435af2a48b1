package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/team"
	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// Train runs a job to its end, and returns its report. Resuming a run that is complete only returns that again.
//
// When ctx is done it saves a checkpoint and returns ctx's error. Whatever
// stops it, the folder keeps the last good checkpoint and the best weights so far.
func Train(ctx context.Context, s Settings) (report Report, err error) {
	t, err := newTrainer(s)
	if err != nil {
		return report, err
	}
	defer func() { err = t.ranks.Meet("the end of the job", err) }()
	if s.Input.File == "" || s.Folder == "" {
		return report, errors.New("a job needs an input file and a folder")
	}
	chosen, err := s.task()
	if err == nil {
		err = t.loadParent()
	}
	err = cmp.Or(err, t.check())
	if err != nil {
		return report, err
	}
	if t.began.Config.Format == 1 {
		s.notef("The run began under format 1, so it goes on taking samples, channels and labels by position.")
	}
	t.examples, err = t.began.open(chosen, t.settings.Source, t.parent)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, t.examples.Close()) }()
	t.writesPage = true
	_, report, err = t.run(ctx)
	return report, err
}

// Fit is [Train] on examples that are open already, which it reads if they have not been, and also returns the model.
// It ignores the settings of the task and the data, and writes no page. Without a Folder it writes nothing.
func Fit(ctx context.Context, examples *task.Prepared, s Settings) (_ *Model, _ Report, err error) {
	t, err := newTrainer(s)
	if err != nil {
		return nil, Report{}, err
	}
	defer func() { err = t.ranks.Meet("the end of the job", err) }()
	if s.From != "" {
		return nil, Report{}, errors.New("job: only Train can start from another run, " +
			"since that decides how the examples are read")
	}
	t.examples = examples
	if examples.Layout().Inputs == nil {
		return nil, Report{}, errNoExamples
	}
	if err := t.check(); err != nil {
		return nil, Report{}, err
	}
	return t.run(ctx)
}

// Check returns the error with which [Fit] would refuse to start, and changes nothing in the folder.
// It reads the examples only if the folder has a run that they must match.
func Check(ctx context.Context, examples *task.Prepared, s Settings) error {
	s.OnNote = nil
	t, err := newTrainer(s)
	if err != nil {
		return err
	}
	t.examples = examples
	if examples.Layout().Inputs == nil {
		return errNoExamples
	}
	if err := t.check(); err != nil {
		return err
	}
	if !t.resumes() {
		_, err = t.plan()
		return err
	}
	if _, err := t.prepare(ctx); err != nil {
		return err
	}
	return t.restore()
}

var errNoExamples = errors.New("job: the examples must come from task.Open")

// A trainer is a job that is under way.
type trainer struct {
	settings   Settings
	ranks      *team.Team
	folder     folder
	began      beginning
	writesPage bool

	examples *task.Prepared
	family   models.Family
	config   Config
	model    models.Model
	learning models.Run
	parent   *Model
	stage    stage
	referee  train.Referee
	// scores are those of the last validation.
	scores map[string]float64
	// peakRate and batchSize are those of the settings, with their defaults.
	peakRate  float64
	batchSize int
	// watch is nil without a time limit.
	watch *stopwatch

	record
	best       train.Archive
	saved      time.Time
	savingTook time.Duration
}

func newTrainer(s Settings) (t *trainer, err error) {
	s.Resume = s.Resume || s.Extend
	t = &trainer{settings: s, folder: folder{dir: s.Folder, notef: s.notef}}
	t.ranks, err = team.Of(s.Group)
	return t, err
}

// writes reports whether this rank has a folder to keep.
func (t *trainer) writes() bool { return t.ranks.Leads() && t.folder.dir != "" }

func (t *trainer) ofFormat1() bool { return t.began.Config.Format == 1 }

func (t *trainer) resumes() bool {
	return t.writes() && t.settings.Resume && t.folder.has(CheckpointFile)
}

func (t *trainer) check() error {
	err := t.settings.validate()
	if err == nil && t.writes() {
		err = t.folder.check(t.settings)
	}
	if err := t.ranks.Meet("the start of a job", err); err != nil {
		return err
	}
	if t.resumes() {
		t.began = beginningIn(t.folder.dir)
	}
	t.began, err = team.Tell(t.ranks, "the format", t.began, 0)
	// The default family may have been another then.
	if t.began.isEarlier() && t.settings.OwnFamily == nil {
		t.settings.Model = cmp.Or(t.settings.Model, t.began.Config.Model)
	}
	return err
}

// design makes the model for the examples as they now are, and refuses it if it would not fit in memory.
func (t *trainer) design(batchSize int) (err error) {
	t.config, err = t.settings.Config(t.examples)
	if err != nil {
		return err
	}
	if t.began.isEarlier() {
		t.config.Format = t.began.Config.Format
	}
	if t.ofFormat1() {
		t.config.Equivariant = true
	}
	design := t.config.Design()
	design.Seed = t.settings.Seed
	design.BFloat16 = t.settings.BFloat16
	design.Recompute = t.settings.Recompute
	design.Statistics = t.examples.Statistics()
	t.model, err = t.config.newModel(t.family, design)
	if err != nil {
		return err
	}
	share := (batchSize + t.ranks.Size() - 1) / t.ranks.Size()
	var needed int64
	if sized, knows := t.model.(interface {
		Memory(*task.Prepared, int) (int64, error)
	}); knows {
		needed, err = sized.Memory(t.examples, share)
	}
	// A job that is far too large may also pass the limit on an array's size, but memory is the clearer reason.
	return cmp.Or(memory.Require(programBytes+needed+t.examples.Memory(share), "training"), err)
}

// programBytes is what a run takes beside its model and its examples: the code, the files' libraries and the report.
const programBytes = 100e6

// plan does what needs no values of the data.
func (t *trainer) plan() (settings train.Settings, err error) {
	t.family, err = t.settings.family(t.examples.About())
	if err != nil {
		return settings, err
	}
	if t.family.Describe().OnGrid {
		t.examples.UseGrid()
	}
	if t.lengthens() {
		t.examples = t.examples.Lengthening(t.stage.isLong)
	}
	settings, t.referee.Patience = t.training()
	if t.settings.TimeLimit > 0 {
		t.watch = &stopwatch{limit: t.settings.TimeLimit, spent: &t.Seconds}
		settings = t.watch.pace(settings)
	}
	return settings, t.design(settings.BatchSize)
}

// prepare does all that can fail before the folder is touched.
func (t *trainer) prepare(ctx context.Context) (settings train.Settings, err error) {
	if t.settings.BFloat16 && !kernel.Active[float32]().HasBFloat16() {
		t.settings.notef("This processor has no bfloat16 products, so training is in float32.")
	}
	// Reading may take long, and may show that points are missing, so the design is checked both before and after it.
	settings, err = t.plan()
	if err != nil {
		return settings, err
	}
	if err := t.examples.Read(ctx, t.ranks); err != nil {
		return settings, err
	}
	if err := t.design(settings.BatchSize); err != nil {
		return settings, err
	}
	if t.parent != nil {
		if err := t.model.Assign(t.parent.model.Weights()); err != nil {
			return settings, err
		}
	}
	t.appointReferee()
	t.Job = t.describe(settings)
	settings.Hooks = []train.Hook{t.afterStep}
	settings.Group = t.ranks
	t.TaskProbe = repeatable(func() probe { return probeTask(t.examples) })
	t.learning, err = t.model.Learn(t.examples, settings)
	if err != nil {
		return settings, err
	}
	return settings, t.ranks.Meet("the job with "+t.describeInWords(), nil)
}

func (t *trainer) run(ctx context.Context) (_ *Model, _ Report, err error) {
	settings, err := t.prepare(ctx)
	if err != nil {
		return nil, Report{}, err
	}
	if t.writes() {
		if err := t.folder.claim(t.settings); err != nil {
			return nil, Report{}, err
		}
		defer func() { err = errors.Join(err, t.folder.release()) }()
	}
	summary, err := t.model.Summary()
	if err == nil {
		err = t.begin()
	}
	if err != nil {
		return nil, Report{}, err
	}
	if t.Report != nil {
		t.settings.notef("The run in %s is complete.", t.folder.dir)
		return t.finish(ctx, summary)
	}
	_, count, _, _ := t.examples.Counts()
	length := fmt.Sprintf("up to %d epochs", settings.Epochs)
	switch {
	case t.watch != nil:
		length = t.watch.limit.String()
	case settings.Epochs == 1:
		length = "one epoch"
	}
	t.watch.start()
	t.settings.notef("Training %s with %d parameters on %d examples, at band limit %d, for %s.",
		t.config.Model, summary.Parameters, count, t.config.BandLimit, length)
	if !t.referee.OutOfPatience() && (t.watch == nil || t.watch.share() < 1) {
		if err := t.learning.Continue(ctx); err != nil {
			return nil, Report{}, t.stop(err)
		}
	}
	return t.finish(ctx, summary)
}

func (t *trainer) begin() error {
	holder, err := t.ranks.Vote("a checkpoint", t.resumes(), nil)
	if holder >= 0 {
		err = t.restore()
	}
	switch {
	case err != nil || !t.writes() || t.Report != nil:
		return err
	case holder >= 0:
		return t.folder.remove(PageFile, ReportFile) // those of a shorter run would pass for this one's
	}
	if err := t.folder.empty(); err != nil {
		return err
	}
	return t.save()
}
