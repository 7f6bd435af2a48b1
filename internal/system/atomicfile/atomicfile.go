// Package atomicfile writes a file so that it appears whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
)

// A File is written under a temporary name beside its target.
type File struct {
	temporary *os.File
	target    string
	written   atomic.Int64
}

// Create starts a file. One that is there already stays as it is until Commit, and passes on its permissions.
func Create(path string) (*File, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	existing, err := os.Stat(path)
	exists := err == nil
	switch {
	case exists && !existing.Mode().IsRegular():
		return nil, fmt.Errorf("cannot write %s: it is not a regular file", path)
	case exists && existing.Mode().Perm()&0o200 == 0:
		return nil, fmt.Errorf("cannot write %s: it is read-only", path)
	}
	f := &File{target: path}
	// Joining would clean the path as text, which is wrong after a symbolic link.
	folder, _ := filepath.Split(path)
	removeOrphans(folder, timeToClaim)
	f.temporary, err = os.OpenFile(folder+newPartName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, f.failure(err)
	}
	unfinished.Store(f, nil)
	claim(f.temporary) // where there are no locks, no other process gets one either
	if exists {
		_ = f.temporary.Chmod(existing.Mode().Perm()) // some file systems have no permissions
	}
	return f, nil
}

// failure names the target, since the temporary name means nothing to the user.
func (f *File) failure(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", f.target, err)
}

func (f *File) Write(data []byte) (int, error) {
	n, err := f.temporary.Write(data)
	f.wrote(n)
	return n, f.failure(err)
}

// WriteAt writes at an offset from the start.
func (f *File) WriteAt(data []byte, offset int64) (int, error) {
	n, err := f.temporary.WriteAt(data, offset)
	f.wrote(n)
	return n, f.failure(err)
}

// wrote sends a large file to the disk as it grows, so that Commit has little to wait for.
func (f *File) wrote(bytes int) {
	const interval = 8 << 20
	if total := f.written.Add(int64(bytes)); total%interval < int64(bytes) {
		startWriteBack(f.temporary)
	}
}

// Commit puts the file in place, or removes it and returns the reason.
func (f *File) Commit() error {
	// Closing gives up the claim, so it comes last where the system renames an open file.
	err := f.temporary.Sync()
	renamed := err == nil && os.Rename(f.temporary.Name(), f.target) == nil
	err = errors.Join(err, f.temporary.Close())
	if err == nil && !renamed {
		err = os.Rename(f.temporary.Name(), f.target)
	}
	unfinished.Delete(f)
	if err != nil {
		f.Discard()
	} else if folder, openErr := os.Open(filepath.Dir(f.target)); openErr == nil {
		_, _ = folder.Sync(), folder.Close() // so that the new name outlasts a power cut, where the system allows
	}
	return f.failure(err)
}

// Discard removes the file. After Commit it does nothing.
func (f *File) Discard() {
	_ = f.temporary.Close()
	_ = os.Remove(f.temporary.Name())
	unfinished.Delete(f)
}

// Write creates a file with what fill writes, unless that fails.
func Write(path string, fill func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	defer f.Discard()
	if err := fill(f); err != nil {
		return err
	}
	return f.Commit()
}
