//go:build xla

package xla

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/xla/stablehlo"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/shared"
	"github.com/sphaera/sphaera/internal/value"
)

// A Backend is some devices of one plugin. Each has a copy of every buffer.
type Backend struct {
	client  *pjrt.Client
	devices []int
	// ahead has the arrays that have been sent before their turn.
	ahead sync.Map // unsafe.Pointer to *buffer
	// Sent and Read count the bytes that have gone to the devices, and come back.
	Sent, Read atomic.Int64
}

// Open takes count devices of a plugin, as [PluginPath] finds it. Under mpirun, each rank of a machine takes its own.
func Open(name string, count int) (backend.Backend, error) {
	path, err := PluginPath(name)
	if err != nil {
		return nil, err
	}
	client, err := shared.Get(path, newClient)
	if err != nil {
		return nil, fmt.Errorf("the XLA plugin %s did not start: check that its device and driver are there: %w",
			path, brief(err))
	}
	rank, _ := strconv.Atoi(os.Getenv("OMPI_COMM_WORLD_LOCAL_RANK"))
	if rank < 0 || count > client.NumDevices()/(rank+1) {
		return nil, fmt.Errorf("%s has %d devices, which is too few for %d in each of %d processes",
			name, client.NumDevices(), count, rank+1)
	}
	b := &Backend{client: client}
	for i := range count {
		b.devices = append(b.devices, rank*count+i)
	}
	return b, nil
}

func newClient(path string) (*pjrt.Client, error) {
	// XLA would log each pass of its compiler. go-xla would look for NVIDIA's libraries where pip does not put them.
	for name, usual := range map[string]string{"TF_CPP_MIN_LOG_LEVEL": "2", "GOPJRT_CUDA_CHECKS": "0"} {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), usual)); err != nil {
			return nil, err
		}
	}
	plugin, err := pjrt.GetPlugin(path)
	if err != nil {
		return nil, err
	}
	var options pjrt.NamedValuesMap
	if strings.Contains(path, "xla_cuda") || strings.Contains(path, "xla_rocm") {
		// Otherwise each process would take most of every card's memory at its start.
		options = pjrt.NamedValuesMap{"preallocate": false}
	}
	return plugin.NewClient(options)
}

// brief keeps the first line of one of XLA's errors, which can go on to print a whole program.
func brief(err error) error {
	if err == nil {
		return nil
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	if strings.Contains(line, "RESOURCE_EXHAUSTED") || strings.Contains(line, "Out of memory") {
		return fmt.Errorf("the device is out of memory: use a smaller batch, micro-batches or recomputation (%s)", line)
	}
	return fmt.Errorf("XLA: %s", line)
}

// Runs is that of [backend.Backend].
func (*Backend) Runs(v *ir.Value) bool { return stablehlo.Runs(v) }

// A buffer is a vector on each device. Go's collector cannot see their memory, so it counts those who hold it.
type buffer struct {
	owner   *Backend
	copies  []*pjrt.Buffer
	holders atomic.Int32
	// host is where Read puts the values, once it has been called.
	host   value.Buffer
	dtype  tensor.Dtype
	length int
}

func send[E float32 | float64 | int32](b *Backend, values []E) (*buffer, error) {
	own := &buffer{owner: b}
	own.holders.Store(1)
	for _, device := range b.devices {
		sent, err := b.client.BufferFromHost().FromFlatDataWithDimensions(values, []int{len(values)}).
			ToDeviceNum(device).Done()
		if err != nil {
			own.Release()
			return nil, brief(err)
		}
		own.copies = append(own.copies, sent)
		b.Sent.Add(int64(len(values)) * int64(unsafe.Sizeof(values[0])))
	}
	return own, nil
}

func (b *Backend) upload(host value.Buffer) (own *buffer, err error) {
	if single := value.As[float32](host); single != nil {
		own, err = send(b, single)
	} else {
		own, err = send(b, value.As[float64](host))
	}
	if err == nil {
		own.dtype, own.length = host.Dtype(), host.Len()
	}
	return own, err
}

// Upload is that of [backend.Backend].
func (b *Backend) Upload(host value.Buffer) (backend.Buffer, error) {
	sent, ok := b.ahead.Load(host.Start())
	if ok && sent.(*buffer).length == host.Len() && b.ahead.CompareAndDelete(host.Start(), sent) {
		return sent.(*buffer), nil
	}
	own, err := b.upload(host)
	if err != nil {
		return nil, err
	}
	return own, nil
}

// SendAhead is that of [backend.Forwarder]. If it fails, the upload will say why.
func (b *Backend) SendAhead(host value.Buffer) (withdraw func()) {
	own, err := b.upload(host)
	if err != nil {
		return func() {}
	}
	if earlier, ok := b.ahead.Swap(host.Start(), own); ok {
		earlier.(*buffer).Release()
	}
	return func() {
		if b.ahead.CompareAndDelete(host.Start(), own) {
			own.Release()
		}
	}
}

func (b *buffer) Read() (value.Buffer, error) {
	if b.copies == nil {
		return value.Buffer{}, errors.New("there is no result before the first run")
	}
	if b.host.Len() == 0 {
		b.host = value.NewBuffer(b.dtype, b.length)
	}
	bytes := b.host.Bytes()
	b.owner.Read.Add(int64(len(bytes)))
	return b.host, brief(b.copies[0].ToHost(bytes))
}

func (b *buffer) Release() {
	if b != nil && b.holders.Add(-1) == 0 {
		b.replace(nil)
	}
}

// replace frees the copies, and takes others in their place.
func (b *buffer) replace(copies []*pjrt.Buffer) {
	for _, old := range b.copies {
		_ = old.Destroy() // nothing can be done about memory that cannot be freed
	}
	b.copies = copies
}
