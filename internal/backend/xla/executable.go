//go:build xla

package xla

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/xla/stablehlo"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

type executable struct {
	*stablehlo.Module
	owner  *Backend
	loaded *pjrt.LoadedExecutable
	// arguments are the module's. places finds a leaf's, and updated has those that a run replaces.
	arguments []*buffer
	places    map[*gorgonia.Node]int
	updated   []int
	results   []*buffer
	verdicts  *buffer
	// exchange is that of a pool, if the program has one.
	exchange func(sums []float64)
}

// Compile is that of [backend.Backend].
func (b *Backend) Compile(p *ir.Program, o backend.Options) (backend.Executable, error) {
	module, err := stablehlo.Write(p, stablehlo.Options{
		BFloat16: o.BFloat16, Devices: len(b.devices), Batched: o.Batched,
	})
	if err != nil {
		return nil, err
	}
	e := &executable{
		Module:    module,
		owner:     b,
		arguments: make([]*buffer, len(module.Leaves)),
		places:    map[*gorgonia.Node]int{},
	}
	// A plugin's parser may read on until it finds a zero, so there is one just past the end.
	text := append([]byte(module.Text), 0)
	compilation := b.client.Compile().WithStableHLO(text[:len(module.Text)])
	if len(b.devices) > 1 {
		compilation = compilation.WithShardy(len(b.devices)).WithDeviceAssignment(b.devices)
	}
	e.loaded, err = compilation.Done()
	if err != nil {
		return nil, brief(err)
	}
	for i, leaf := range module.Leaves {
		e.places[leaf.Node] = i
	}
	for _, u := range p.Updates {
		e.updated = append(e.updated, e.places[u.Target.Node])
	}
	for _, v := range p.Results {
		e.results = append(e.results, &buffer{owner: b, dtype: v.Dtype, length: v.Size()})
	}
	e.verdicts = &buffer{owner: b, dtype: p.Results[0].Dtype, length: 2 * len(module.Checks)}
	for _, v := range p.Values {
		if pool, ok := v.Kind.(ir.Pool); ok && pool.Exchange != nil {
			e.exchange = pool.Exchange
		}
	}
	return e, e.sendFixed()
}

// sendFixed sends the tables, and a zero for each setting.
func (e *executable) sendFixed() (err error) {
	for i, leaf := range e.Leaves {
		if _, ok := leaf.Kind.(ir.Setting); ok && err == nil {
			e.arguments[i], err = e.owner.upload(value.NewBuffer(leaf.Dtype, 1))
		}
	}
	for i := 0; i < len(e.Tables) && err == nil; i++ {
		var sent *buffer
		if table := e.Tables[i]; table.Places != nil {
			sent, err = send(e.owner, table.Places)
		} else {
			sent, err = e.owner.upload(table.Floats)
		}
		e.arguments = append(e.arguments, sent)
	}
	e.Tables, e.Text = nil, ""
	return err
}

func (e *executable) Bind(leaf *gorgonia.Node, to backend.Buffer) {
	i, ok := e.places[leaf]
	if !ok {
		return
	}
	own, _ := to.(*buffer)
	if own != nil {
		own.holders.Add(1)
	}
	e.arguments[i].Release()
	e.arguments[i] = own
}

func (e *executable) Result(i int) backend.Buffer { return e.results[i] }

func (e *executable) Run() error {
	if i := slices.Index(e.arguments, nil); i >= 0 {
		return fmt.Errorf("the input %q is not bound", e.Leaves[i].Name)
	}
	if err := e.checkAlone(); err != nil {
		return err
	}
	devices := e.owner.devices
	var inputs []*pjrt.Buffer
	for device := range devices {
		for _, argument := range e.arguments {
			inputs = append(inputs, argument.copies[device])
		}
	}
	execution := e.loaded.Execute(inputs...).DonateNone().Donate(e.updated...)
	if len(devices) == 1 {
		execution = execution.OnDeviceByNum(devices[0])
	}
	outputs, err := execution.Done()
	if err != nil {
		return brief(err)
	}
	receivers := slices.Clone(e.results)
	for _, i := range e.updated {
		receivers = append(receivers, e.arguments[i])
	}
	perDevice := len(outputs) / len(devices)
	for i, receiver := range append(receivers, e.verdicts)[:perDevice] {
		copies := make([]*pjrt.Buffer, len(devices))
		for device := range copies {
			copies[device] = outputs[device*perDevice+i]
		}
		receiver.replace(copies)
	}
	if len(e.Checks) == 0 {
		return nil
	}
	verdicts, err := e.verdicts.Read()
	if err != nil {
		return err
	}
	return e.Failure(verdicts.Doubles())
}

// checkAlone counts the processes that have a part of the batch.
// A module cannot wait for their sums in the middle of a run.
func (e *executable) checkAlone() error {
	parts := []float64{1}
	if e.exchange != nil {
		e.exchange(parts)
	}
	if parts[0] > 1 {
		return errors.New("on a device, batch normalisation cannot span several processes: " +
			"give one process all the devices")
	}
	return nil
}
