package main

import (
	"fmt"
	"os"

	"github.com/sphaera/sphaera/internal/system/outputs"
)

// overwriteFlag belongs to every command that writes files of its own choosing, and keeps no runs.
type overwriteFlag struct {
	Overwrite bool `help:"Replace an output that exists."`
}

// checkOutputs comes before any work. An input is never replaced, since it is still being read.
func (flag overwriteFlag) checkOutputs(inputs []string, paths ...string) error {
	if err := outputs.CheckDistinct(paths, inputs); err != nil || flag.Overwrite {
		return err
	}
	for _, path := range paths {
		// Several pictures go to a folder. Anything else cannot be listed.
		if held, _ := os.ReadDir(path); len(held) > 0 {
			return fmt.Errorf("%s is a folder that holds files: %w", path, outputs.ErrExists)
		}
	}
	return outputs.CheckFree(paths...)
}
