package atomicfile

import "sync"

// unfinished has this process's files that are neither committed nor discarded.
var unfinished sync.Map

// DiscardAll is for a process that is about to end while others of its goroutines may still be writing.
func DiscardAll() {
	for file := range unfinished.Range {
		file.(*File).Discard()
	}
}
