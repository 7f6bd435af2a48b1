package backend

import (
	"errors"
	"sync"
	"unsafe"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/value"
)

// A Residence keeps arrays of the host on a back end from one run to the next. While one is there, the host's values
// may be out of date. The zero value is ready, and is safe for concurrent use.
type Residence struct {
	lock   sync.Mutex
	guests map[unsafe.Pointer]*guest
	// lost is the error of a Fetch, after which the host's values cannot be trusted.
	lost error
}

type guest struct {
	host    value.Buffer
	buffer  Buffer
	changed bool
}

// A Stay says how long an array stays on the back end, and what may become of it there.
type Stay int

const (
	// Visit is for one run, unless the array is there already.
	Visit Stay = iota
	// Rest is until the next Fetch, and unchanged.
	Rest
	// Work is until the next Fetch, which brings its new values home.
	Work
)

// Bind binds an array to a leaf. It uploads it unless it is there already.
func (r *Residence) Bind(b Backend, e Executable, leaf *gorgonia.Node, host value.Buffer, stay Stay) error {
	r.lock.Lock()
	defer r.lock.Unlock()
	own := r.guests[host.Start()]
	switch {
	case r.lost != nil:
		return r.lost
	case own == nil && stay == Visit:
		return Bind(b, e, leaf, host)
	case own == nil:
		buffer, err := b.Upload(host)
		if err != nil {
			return err
		}
		if r.guests == nil {
			r.guests = map[unsafe.Pointer]*guest{}
		}
		own = &guest{host: host, buffer: buffer}
		r.guests[host.Start()] = own
	}
	own.changed = own.changed || stay == Work
	e.Bind(leaf, own.buffer)
	return nil
}

// Fetch brings all arrays home. The host may then change them, so the back end forgets them.
func (r *Residence) Fetch() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	for _, own := range r.guests {
		if own.changed {
			values, err := own.buffer.Read()
			if err == nil && values.Start() != own.host.Start() {
				own.host.CopyFrom(values)
			}
			r.lost = errors.Join(r.lost, err)
		}
	}
	r.forget()
	return r.lost
}

// Abandon is Fetch for arrays whose values are of no more use.
func (r *Residence) Abandon() {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.forget()
	r.lost = nil
}

func (r *Residence) forget() {
	for _, own := range r.guests {
		own.buffer.Release()
	}
	clear(r.guests)
}
