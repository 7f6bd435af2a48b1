//go:build !linux

package parallel

func yieldCore() {}
