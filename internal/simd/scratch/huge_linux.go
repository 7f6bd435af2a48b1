package scratch

import "golang.org/x/sys/unix"

// adviseHugePages asks for pages of 2 MiB, which many systems give only on request.
// With small ones, a pass over a tensor waits on address translation.
func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
