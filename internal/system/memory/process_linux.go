package memory

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ofProcess returns what can be used of the limits on the address space and on data. Both count addresses, not
// memory: Go reserves many before it uses any, and keeps those of what it has freed, so a run was seen to need
// up to half as many again.
func ofProcess() (uint64, error) {
	var space, data unix.Rlimit
	if err := errors.Join(unix.Getrlimit(unix.RLIMIT_AS, &space), unix.Getrlimit(unix.RLIMIT_DATA, &data)); err != nil {
		return 0, err
	}
	var mapped, resident, shared, code, libraries, writable uint64
	if pages, err := os.ReadFile("/proc/self/statm"); err == nil {
		// Without them, the limits are taken whole.
		_, _ = fmt.Sscan(string(pages), &mapped, &resident, &shared, &code, &libraries, &writable)
	}
	left := func(limit, pages uint64) uint64 {
		return limit - min(limit, (pages-min(pages, resident))*uint64(os.Getpagesize()))
	}
	return min(left(space.Cur, mapped), left(data.Cur, writable)) / 3 * 2, nil
}
