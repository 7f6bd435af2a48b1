package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteBack asks the system to begin storing what it holds of a file, and does not wait for that.
func startWriteBack(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // Commit's Sync reports any failure
}
