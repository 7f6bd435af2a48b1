//go:build !unix

package atomicfile

import "os"

// claim needs no lock, since Windows does not remove a file that is open.
func claim(*os.File) bool { return true }
