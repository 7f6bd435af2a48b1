package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/sphaera/sphaera/internal/atomicfile"
)

// The files of a job's folder. The checkpoint is always written first, and the others follow from it.
const (
	ModelFile      = "model.safetensors"
	CheckpointFile = "checkpoint.safetensors"
	MetricsFile    = "metrics.csv"
	ReportFile     = "report.json"
	lockFile       = ".lock"
)

// ErrExists marks a folder that already holds a run.
var ErrExists = errors.New("resume or overwrite it")

// A folder belongs to one run until it is released. The system releases it too, if the process dies.
type folder struct {
	dir  string
	lock *flock.Flock
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// checkFolder refuses what would lose a run.
func checkFolder(s Settings) error {
	f := folder{dir: s.Folder}
	if info, err := os.Stat(f.dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", f.dir)
	}
	results := f.has(ModelFile) || f.has(MetricsFile) || f.has(ReportFile)
	switch resumable := f.has(CheckpointFile); {
	case s.Overwrite || s.Resume && resumable:
	case s.Resume && results:
		return fmt.Errorf("%s holds a run's results, but no checkpoint to resume from: overwrite it, or choose another folder", f.dir)
	case results || resumable:
		return fmt.Errorf("%s already holds a run: %w", f.dir, ErrExists)
	}
	return nil
}

func claimFolder(s Settings) (folder, error) {
	f := folder{s.Folder, flock.New(filepath.Join(s.Folder, lockFile), flock.SetPermissions(0o666))}
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return f, err
	}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return f, fmt.Errorf("cannot lock %s: %w", f.dir, err)
	case !locked:
		return f, fmt.Errorf("another run is using %s: wait for it, or choose another folder", f.dir)
	}
	if err := checkFolder(s); err != nil {
		return f, errors.Join(err, f.release())
	}
	atomicfile.Sweep(f.dir)
	return f, nil
}

func (f folder) release() error { return f.lock.Unlock() }

// empty removes the checkpoint last, so that what a crash leaves is still one run.
func (f folder) empty() error {
	for _, name := range []string{ReportFile, MetricsFile, ModelFile, CheckpointFile} {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
