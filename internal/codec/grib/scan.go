package grib

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A span is a run of a file's bytes.
type span struct{ start, length int64 }

// A record is where one field lies: a whole message, or the sections of a message of edition 2 that has several fields.
type record []span

const magic, ending = "GRIB", "7777"

// nextMessage returns where the first message from an offset on starts, or −1.
// Bulletins and padding put a little before each.
func nextMessage(s stored.Source, from int64) int64 {
	const mostBetween = 4096
	if s.ReaderAt == nil {
		return -1
	}
	window := make([]byte, mostBetween+8)
	n, _ := s.ReadAt(window, from)
	for at := 0; at+8 <= n; at++ {
		if edition := window[at+7]; string(window[at:at+4]) == magic && (edition == 1 || edition == 2) {
			return from + int64(at)
		}
	}
	return -1
}

// scan finds the fields from the messages' own lengths, so that a file which is cut off is not taken for a shorter one.
func scan(s stored.Source) (records []record, err error) {
	const shortestMessage = 20
	const mostPadding = 4096
	end := int64(0)
	for start := nextMessage(s, 0); start >= 0; start = nextMessage(s, end) {
		head := make([]byte, 16)
		if _, err := s.ReadAt(head, start); err != nil {
			return nil, stored.ErrCutOff
		}
		whole := span{start, lengthOf(s, start, head)}
		end = start + whole.length
		if end > s.Size {
			return nil, stored.CutOff(s.Size, end)
		}
		if whole.length < shortestMessage || !s.HasAt(end-4, ending) {
			return nil, fmt.Errorf("the GRIB message at byte %d is damaged: it does not end where it says", start)
		}
		own := []record{{whole}}
		if head[7] == 2 {
			own, err = fieldsOf(s, whole)
			if err != nil {
				return nil, err
			}
		}
		records = append(records, own...)
	}
	if s.HasAt(end, magic[:1]) || s.Size-end > mostPadding {
		return nil, fmt.Errorf("the file is cut off or damaged: what follows byte %d is no GRIB message", end)
	}
	return records, nil
}

func lengthOf(s stored.Source, start int64, head []byte) int64 {
	const large, unit = 1 << 23, 120
	if head[7] == 2 {
		return int64(min(binary.BigEndian.Uint64(head[8:]), stored.TooMany))
	}
	length := int64(binary.BigEndian.Uint32(head[4:]) >> 8)
	if length < large || s.HasAt(start+length-4, ending) {
		return length
	}
	// Edition 1 has three bytes for the length, so ECMWF counts a larger message in units, and rounds up.
	rounded := (length - large) * unit
	for length = rounded + 4; length > rounded-unit && !s.HasAt(start+length-4, ending); {
		length--
	}
	return length
}

// fieldsOf splits a message of edition 2. Each section 7 ends a field, and a section holds until another of its number.
func fieldsOf(s stored.Source, message span) (records []record, err error) {
	const bitmap, data, earlierBitmap, noBitmap = 6, 7, 254, 255
	var sections [data + 1]span
	var lastBitmap span
	sections[0] = span{message.start, 16}
	head, end := make([]byte, 6), message.start+message.length-4
	for at := message.start + 16; at < end; {
		_, err := s.ReadAt(head, at)
		section, number := span{at, int64(binary.BigEndian.Uint32(head))}, head[4]
		at += section.length
		if err != nil || section.length < 5 || at > end || number < 1 || number > data {
			return nil, fmt.Errorf("the GRIB message at byte %d is damaged: its sections do not fit it", message.start)
		}
		if number == bitmap && head[5] == earlierBitmap {
			section = lastBitmap
		} else if number == bitmap && head[5] != noBitmap {
			lastBitmap = section
		}
		sections[number] = section
		if number == data {
			records = append(records, append(record(slices.Clone(sections[:])), span{end, 4}))
		}
	}
	return records, nil
}

// read returns the record as a message of its own.
func (r record) read(s stored.Source) (message []byte, err error) {
	for _, part := range r {
		message = append(message, make([]byte, part.length)...)
		if _, err := s.ReadAt(message[int64(len(message))-part.length:], part.start); err != nil {
			return nil, err
		}
	}
	if len(r) > 1 {
		binary.BigEndian.PutUint64(message[8:], uint64(len(message)))
	}
	return message, nil
}
