package parallel

import "golang.org/x/sys/unix"

// yieldCore lets another process have the core, if one is waiting. That may be just what holds up our other workers.
func yieldCore() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
