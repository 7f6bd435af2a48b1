package atomicfile

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// A writer locks its partial file, so one that can be locked was left by a killed run. On many cluster file systems
// a lock is seen only on the node that took it, so the file's name says which node that is.

const partPrefix, partSuffix = ".sphaera-", ".part"

const (
	// A writer claims its file just after making it, and before it writes anything.
	timeToClaim = time.Minute
	// Another node's file is an orphan once it has not changed for longer than a scheduler would suspend a job.
	abandonedAfter = 7 * 24 * time.Hour
)

// ownPrefix starts the names of this node's files. Nodes may share a name, so Linux's number for this boot counts too.
var ownPrefix = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%s%08x-", partPrefix, crc32.ChecksumIEEE(append(boot, host...)))
})

func newPartName() string { return ownPrefix() + rand.Text()[:10] + partSuffix }

// Sweep removes what killed writers left in a folder that the caller has to itself.
func Sweep(folder string) { removeOrphans(folder+string(filepath.Separator), 0) }

// removeOrphans takes a folder that is empty, or ends in a separator, and the time that a writer has to claim its file.
func removeOrphans(folder string, grace time.Duration) {
	entries, _ := os.ReadDir(folder + ".")
	for _, entry := range entries {
		name := entry.Name()
		isPart := strings.HasPrefix(name, partPrefix) && strings.HasSuffix(name, partSuffix) && entry.Type().IsRegular()
		if isPart && isOrphan(folder+name, grace) {
			_ = os.Remove(folder + name)
		}
	}
}

func isOrphan(path string, grace time.Duration) bool {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	idle := time.Since(info.ModTime())
	if !strings.HasPrefix(info.Name(), ownPrefix()) {
		return idle > abandonedAfter && claim(file)
	}
	return (info.Size() > 0 || grace == 0 || idle > grace) && claim(file)
}
