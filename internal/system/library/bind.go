//go:build (linux || darwin || windows) && (amd64 || arm64)

package library

import "github.com/ebitengine/purego"

func register[Func any](function *Func, address uintptr) { purego.RegisterFunc(function, address) }
