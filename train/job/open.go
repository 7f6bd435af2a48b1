package job

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strconv"

	"github.com/sphaera/sphaera/train"
	"github.com/sphaera/sphaera/train/internal/problem"
	"github.com/sphaera/sphaera/train/task"
)

// Open is [task.Open] for examples with which the runs in some folders will go on.
// If one of those began under an earlier format, the examples are as that had them.
func Open(t task.Task, source task.Source, folders ...string) (*task.Prepared, error) {
	var oldest beginning
	for _, dir := range folders {
		own := beginningIn(dir)
		if own.isEarlier() && (!oldest.isEarlier() || own.Config.Format < oldest.Config.Format) {
			oldest = own
		}
	}
	return oldest.open(t, source, nil)
}

// A beginning is how a run was set up. It is empty if there is no run.
type beginning struct {
	Config           Config
	Split, FirstRate string
}

// beginningIn leaves a checkpoint that cannot be read to be reported when it is restored.
func beginningIn(dir string) beginning {
	var saved record
	a, _ := train.ReadArchive(filepath.Join(dir, CheckpointFile))
	config, err := configOf(a)
	if err != nil || json.Unmarshal([]byte(a.Texts[recordKey]), &saved) != nil {
		return beginning{}
	}
	return beginning{config, saved.Job["split"], saved.Job[firstRateKey]}
}

func (b beginning) isEarlier() bool { return b.Config.origin().Earlier }

// open takes the model that a new run starts from, or nil.
func (b beginning) open(t task.Task, source task.Source, parent *Model) (*task.Prepared, error) {
	origin := b.Config.origin()
	if origin.Earlier {
		source.Split = cmp.Or(source.Split, b.Split)
	}
	if parent != nil {
		origin.Parent = parent.scheme
	}
	return problem.Open(t, source, origin)
}

// EarlierRate returns the rate of the run in a folder, if an earlier release began it. Otherwise it returns 0.
func EarlierRate(folder string) float64 { return beginningIn(folder).earlierRate() }

func (b beginning) earlierRate() float64 {
	first, err := strconv.ParseFloat(b.FirstRate, 64)
	if err != nil || !b.isEarlier() {
		return 0
	}
	// The record has six digits, and so had the rate as it was typed.
	rate, _ := strconv.ParseFloat(strconv.FormatFloat(first/b.schedule(1)(0, 1), 'g', 6, 64), 64)
	return rate
}
