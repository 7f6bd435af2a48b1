// Package team keeps the ranks of a group in step, also when one of them fails.
//
// Every exchange opens with a meeting, and all meetings have one size. So a rank that has failed can go
// straight to any later meeting: it reaches the others wherever they are, and none is left waiting.
package team

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// Group is train.Group.
type Group interface {
	Rank() int
	Size() int
	AllReduce32(values []float32) error
	AllReduce64(values []float64) error
	Broadcast(data []byte, from int) error
}

// Alone is the group of one process.
type Alone struct{}

// Rank is 0.
func (Alone) Rank() int { return 0 }

// Size is 1.
func (Alone) Size() int { return 1 }

// AllReduce32 has nothing to add.
func (Alone) AllReduce32([]float32) error { return nil }

// AllReduce64 has nothing to add.
func (Alone) AllReduce64([]float64) error { return nil }

// Broadcast has nobody to tell.
func (Alone) Broadcast([]byte, int) error { return nil }

// A Team is a Group with meetings. Once one has failed, all later ones fail at once, until Regroup.
type Team struct {
	Group
	broken error
}

const mostRanks = 1 << 20

// Of returns the group itself if it is a Team already. A nil one is [Alone].
func Of(group Group) (*Team, error) {
	switch group := group.(type) {
	case nil:
		return &Team{Group: Alone{}}, nil
	case *Team:
		return group, nil
	}
	if group.Rank() < 0 || group.Rank() >= group.Size() || group.Size() > mostRanks {
		return nil, fmt.Errorf("a group has 1 to %d ranks that count from 0, got rank %d of %d",
			mostRanks, group.Rank(), group.Size())
	}
	return &Team{Group: group}, nil
}

// Regroup forgets a failure. All ranks must call it.
func (t *Team) Regroup() { t.broken = nil }

// Leads reports whether this is the rank that writes.
func (t *Team) Leads() bool { return t.Rank() == 0 }

// Share returns this rank's part of count items. It is empty if there are too few.
func (t *Team) Share(count int) (from, to int) {
	start := func(rank int) int { return (rank*count + t.Size() - 1) / t.Size() }
	return start(t.Rank()), start(t.Rank() + 1)
}

// Meet returns an error on every rank if any brings one, or if their topics differ.
func (t *Team) Meet(topic string, own error) error {
	_, err := t.Vote(topic, false, own)
	return err
}

// A rank's word at a meeting is these flags, under the hash of its topic.
const (
	agrees = 1 << iota
	cancelled
	failed
	flags = 1<<iota - 1
)

// Vote is Meet, and also returns the first rank that says yes, or −1.
func (t *Team) Vote(topic string, yes bool, own error) (first int, err error) {
	switch {
	case t.broken != nil && own == nil:
		return -1, t.broken
	case t.broken != nil, t.Size() == 1 && !yes:
		return -1, own
	case t.Size() == 1:
		return 0, own
	}
	words := make([]float64, t.Size())
	words[t.Rank()] = wordOf(topic, yes, own)
	err = t.AllReduce64(words)
	if err == nil {
		err = t.verdict(words, topic, own)
	}
	t.broken = err
	return firstWith(words, agrees), err
}

func wordOf(topic string, yes bool, err error) float64 {
	const exactBits = 53
	hash := fnv.New64a()
	hash.Write([]byte(topic))
	word := hash.Sum64() % (1 << exactBits) &^ flags
	switch {
	case Interrupted(err):
		word |= cancelled
	case err != nil:
		word |= failed
	case yes:
		word |= agrees
	}
	return float64(word)
}

func firstWith(words []float64, flag uint64) int {
	return slices.IndexFunc(words, func(word float64) bool { return uint64(word)&flag != 0 })
}

// Interrupted reports whether an error comes from a context.
func Interrupted(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (t *Team) verdict(words []float64, topic string, own error) error {
	if culprit := firstWith(words, failed); culprit >= 0 {
		text, err := t.spread([]byte(fmt.Sprint(own)), culprit)
		if own == nil || Interrupted(own) {
			own = fmt.Errorf("rank %d: %s", culprit, text)
		}
		return errors.Join(own, err)
	}
	if firstWith(words, cancelled) >= 0 {
		if own == nil {
			own = context.Canceled
		}
		return own
	}
	other := slices.IndexFunc(words, func(word float64) bool { return (uint64(word)^uint64(words[0]))&^flags != 0 })
	if other < 0 {
		return nil
	}
	first, firstErr := t.spread([]byte(topic), 0)
	second, secondErr := t.spread([]byte(topic), other)
	apart := fmt.Errorf("the ranks are not doing the same: rank 0 has %s, and rank %d has %s", first, other, second)
	return errors.Join(apart, firstErr, secondErr)
}

// spread gives every rank the data of one, whatever its length.
func (t *Team) spread(data []byte, from int) ([]byte, error) {
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(data)))
	if err := t.Broadcast(length, from); err != nil {
		return nil, err
	}
	if t.Rank() != from {
		data = make([]byte, binary.LittleEndian.Uint64(length))
	}
	return data, t.Broadcast(data, from)
}

// Sum adds values up over the ranks, in place.
func Sum[T kernel.Float](t *Team, topic string, values []T) error {
	if t.Size() == 1 {
		return nil
	}
	t.broken = t.Meet(fmt.Sprintf("%s (%d of %T)", topic, len(values), T(0)), nil)
	if t.broken != nil {
		return t.broken
	}
	if single, is := any(values).([]float32); is {
		t.broken = t.AllReduce32(single)
	} else {
		t.broken = t.AllReduce64(any(values).([]float64))
	}
	return t.broken
}

// Tell returns one rank's value on all of them.
func Tell[Value any](t *Team, topic string, value Value, from int) (told Value, err error) {
	if t.Size() == 1 {
		return value, nil
	}
	var encoded bytes.Buffer
	if t.Rank() == from {
		err = gob.NewEncoder(&encoded).Encode(value)
	}
	if err := t.Meet(topic, err); err != nil {
		return told, err
	}
	data, err := t.spread(encoded.Bytes(), from)
	t.broken = err
	if err != nil || t.Rank() == from {
		return value, err
	}
	return told, gob.NewDecoder(bytes.NewReader(data)).Decode(&told)
}
