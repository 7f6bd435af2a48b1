package train

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sphaera/sphaera/train/internal/team"
)

// resume goes on from the settings' checkpoint file, if there is one.
func (r *Run[T]) resume() error {
	if r.settings.Checkpoint == "" {
		return nil
	}
	var a Archive
	var err error
	if r.team.Leads() {
		a, err = r.readCheckpoint()
	}
	if err := r.team.Meet("the checkpoint", err); err != nil {
		return err
	}
	if r.team.Size() > 1 {
		a, err = team.Tell(r.team, "its contents", a, 0)
		if err != nil {
			return err
		}
	}
	if len(a.Tensors)+len(a.Texts) == 0 {
		return nil
	}
	if err := r.Restore(a); err != nil {
		return fmt.Errorf("%s: %w", r.settings.Checkpoint, err)
	}
	r.saved = r.at.done
	return nil
}

// readCheckpoint returns an empty archive if there is no file yet, and then makes sure of its folder.
func (r *Run[T]) readCheckpoint() (Archive, error) {
	path := r.settings.Checkpoint
	switch _, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return Archive{}, os.MkdirAll(filepath.Dir(path), 0o777)
	case err != nil:
		return Archive{}, err
	case !r.settings.Resume:
		return Archive{}, fmt.Errorf("train: %s exists: set Resume to go on from it, or choose another Checkpoint",
			path)
	}
	a, err := ReadArchive(path)
	if err == nil && a.Texts[runKey] == "" {
		return Archive{}, fmt.Errorf("%s: %w", path, errNoCheckpoint)
	}
	return a, err
}

// save writes the settings' checkpoint file if the run has moved on. A run that has failed leaves the last good one.
func (r *Run[T]) save() error {
	sound, moved := r.failure == nil, r.saved != r.at.done && r.at.done > 0
	if r.settings.Checkpoint == "" || !r.team.Leads() || !sound || !moved {
		return nil
	}
	a, err := r.Checkpoint()
	if err == nil {
		err = a.Save(r.settings.Checkpoint)
	}
	if err == nil {
		r.saved = r.at.done
	}
	return err
}
