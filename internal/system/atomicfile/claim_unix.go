//go:build unix

package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// claim takes a lock that lasts until the file is closed, or its process dies. It reports whether it got one.
func claim(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }
