package backend

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/sphaera/sphaera/internal/value"
)

// A Residence keeps arrays of the host on a back end from one run to the next. While one is there, the host's values
// may be out of date. The zero value is ready, and is safe for concurrent use.
type Residence struct {
	lock   sync.Mutex
	guests map[unsafe.Pointer]guest
	// lost is the error of a Fetch, after which the host's values cannot be trusted.
	lost error
}

type guest struct {
	host   value.Buffer
	buffer Buffer
}

// Keep returns an array's buffer, which it uploads unless it is there already.
func (r *Residence) Keep(b Backend, host value.Buffer) (Buffer, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if own, ok := r.guests[host.Start()]; ok || r.lost != nil {
		return own.buffer, r.lost
	}
	buffer, err := b.Upload(host)
	if err != nil {
		return nil, err
	}
	if r.guests == nil {
		r.guests = map[unsafe.Pointer]guest{}
	}
	r.guests[host.Start()] = guest{host, buffer}
	return buffer, nil
}

// Find returns an array's buffer, or nil if the array is at home.
func (r *Residence) Find(host value.Buffer) (Buffer, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.guests[host.Start()].buffer, r.lost
}

// Fetch brings all arrays home. The host may then change them, so the back end forgets them.
func (r *Residence) Fetch() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, own := range r.guests {
		r.lost = errors.Join(r.lost, ReadInto(own.host, own.buffer))
	}
	clear(r.guests)
	return r.lost
}

// ReadInto copies a buffer's values to the host, unless it is that very memory.
func ReadInto(host value.Buffer, from Buffer) error {
	values, err := from.Read()
	if err == nil && values.Start() != host.Start() {
		host.CopyFrom(values)
	}
	return err
}
