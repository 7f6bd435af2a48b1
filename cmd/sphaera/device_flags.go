package main

import (
	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/graph"
)

type deviceFlags struct {
	Device  string `default:"cpu" placeholder:"NAME|PLUGIN" help:"Where models run: cpu, or through XLA on cuda, rocm, tpu or the PJRT plugin at a path. The default is cpu."`
	Devices int    `default:"1" placeholder:"N" positive:"" help:"Share each batch among so many of those devices. The default is 1."`
}

func (f deviceFlags) useDevice() error { return graph.UseDevice(f.Device, f.Devices) }

// useDevice applies the flags of a command that has them, before it does any work.
func useDevice(command *kong.Context) error {
	if flags, ok := command.Selected().Target.Addr().Interface().(interface{ useDevice() error }); ok {
		return flags.useDevice()
	}
	return nil
}
