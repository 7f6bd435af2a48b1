package job

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/sphaera/sphaera/internal/system/atomicfile"
	"github.com/sphaera/sphaera/internal/system/outputs"
)

// The files of a job's folder. The checkpoint is always written first, and the others follow from it.
const (
	ModelFile      = "model.safetensors"
	CheckpointFile = "checkpoint.safetensors"
	MetricsFile    = "metrics.csv"
	ReportFile     = "report.json"
	PageFile       = "report.html"
	lockFile       = ".lock"
)

// ErrExists marks a folder that already holds a run.
var ErrExists = errors.New("resume or overwrite it")

// A folder belongs to one run until it is released. The system releases it too, if the process dies.
type folder struct {
	dir   string
	lock  *flock.Flock
	notef func(format string, args ...any)
	// failed has the files whose failure has been noted.
	failed []string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// check refuses what would lose a run.
func (f folder) check(s Settings) error {
	if info, err := os.Stat(f.dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", f.dir)
	}
	if err := outputs.CheckDistinct(f.paths(), s.inputFiles()); err != nil {
		return err
	}
	results := f.has(ModelFile) || f.has(MetricsFile) || f.has(ReportFile)
	switch resumable := f.has(CheckpointFile); {
	case s.Overwrite:
		return nil
	case s.Resume && resumable:
		return cmp.Or(
			outputs.CheckOwn(f.path(PageFile), "<title>"+pageTitle+"</title>"),
			outputs.CheckOwn(f.path(MetricsFile), "epoch,steps,rate,"),
			outputs.CheckOwn(f.path(ReportFile), `"config": {`),
		)
	case s.Resume && results:
		return fmt.Errorf("%s holds a run's results, but no checkpoint to resume from: %w", f.dir, outputs.ErrExists)
	case resumable:
		return fmt.Errorf("%s already holds a run: %w", f.dir, ErrExists)
	}
	return outputs.CheckFree(f.paths()...)
}

func (f folder) paths() (paths []string) {
	for _, name := range []string{ModelFile, CheckpointFile, MetricsFile, ReportFile, PageFile} {
		paths = append(paths, f.path(name))
	}
	return paths
}

// tryLock is replaced in tests.
var tryLock = (*flock.Flock).TryLock

func (f *folder) claim(s Settings) error {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	// NFS gives an exclusive lock only on a file that is open for writing.
	f.lock = flock.New(f.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	switch locked, err := tryLock(f.lock); {
	case atomicfile.MeansNoLocks(err):
		f.notef("The file system of %s has no locks, so nothing keeps a second run out of it.", f.dir)
	case err != nil:
		return fmt.Errorf("cannot lock %s: %w", f.dir, err)
	case !locked:
		return fmt.Errorf("another run is using %s: wait for it, or choose another folder", f.dir)
	}
	if err := f.check(s); err != nil {
		return errors.Join(err, f.release())
	}
	atomicfile.Sweep(f.dir)
	return nil
}

func (f folder) release() error { return f.lock.Unlock() }

// writeIfPossible is for files that people look at.
// Windows will not replace one that a spreadsheet has open, and that should not end a run.
func (f *folder) writeIfPossible(name string, fill func(io.Writer) error) {
	if err := atomicfile.Write(f.path(name), fill); err != nil && !slices.Contains(f.failed, name) {
		f.failed = append(f.failed, name)
		f.notef("Warning: %v. The run goes on, and resuming it when it is complete writes that file again.", err)
	}
}

// empty removes the checkpoint last, so that what a crash leaves is still one run.
func (f folder) empty() error {
	_ = f.remove(MetricsFile) // see writeIfPossible
	return f.remove(PageFile, ReportFile, ModelFile, CheckpointFile)
}

func (f folder) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
