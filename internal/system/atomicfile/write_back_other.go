//go:build !linux

package atomicfile

import "os"

// startWriteBack leaves all the storing to Commit.
func startWriteBack(*os.File) {}
