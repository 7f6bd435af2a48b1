package npy

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

func fileOf(header, values string) []byte {
	start := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(header)))
	return append(start, header+values...)
}

func open(file []byte) (*stored.Variable, error) {
	return Open(bytes.NewReader(file), int64(len(file)))
}

func TestHeadersAsNumPyHasWrittenThem(t *testing.T) {
	for header, values := range map[string]string{
		"{'descr': '<i2', 'fortran_order': False, 'shape': (1, 2), }\n":   "\x01\x00\xfe\xff",
		"{'descr': '>i2', 'fortran_order': False, 'shape': (1L, 2L), }\n": "\x00\x01\xff\xfe",
		"{'shape': (1, 2), 'fortran_order': False, 'descr': '<f2'}\n":     "\x00\x3c\x00\xc0",
		"{'descr': '>f4', 'fortran_order': False, 'shape': (1, 2)}\n":     "\x3f\x80\x00\x00\xc0\x00\x00\x00",
	} {
		v, err := open(fileOf(header, values))
		require.NoError(t, err, header)
		require.Equal(t, []int{1, 2}, v.Shape())
		got := make([]float64, 2)
		require.NoError(t, v.Read(got, 0))
		require.Equal(t, []float64{1, -2}, got, header)
	}
}

func TestWhatIsWrittenIsAlignedAndReadFromAnyPlace(t *testing.T) {
	values := make([]float64, 3*20000)
	for i := range values {
		values[i] = float64(i)
	}
	header := Header(stored.Float, []int{3, 20000})
	require.Zero(t, len(header)%64)
	v, err := open(stored.Type{Kind: stored.Float, Size: 8}.Append(header, values))
	require.NoError(t, err)
	got := make([]float64, len(values)-7)
	require.NoError(t, v.Read(got, 7))
	require.Equal(t, values[7:], got)
}

func TestObjectsAndShortFilesAreRefused(t *testing.T) {
	_, err := open(fileOf("{'descr': '|O', 'fortran_order': False, 'shape': (1,)}\n", "a pickle"))
	require.ErrorIs(t, err, errNotNumbers)
	_, err = open(fileOf("{'descr': '<f8', 'fortran_order': False, 'shape': (2,)}\n", "12345678"))
	require.ErrorIs(t, err, stored.ErrCutOff)
}

func FuzzOpen(f *testing.F) {
	f.Add(fileOf("{'descr': '<c8', 'fortran_order': True, 'shape': (1, 2), }\n", "0123456789abcdef"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if v, err := open(file); err == nil {
			require.LessOrEqual(t, v.Len(), int64(len(file)))
			require.NoError(t, v.Read(make([]float64, v.Len()), 0))
		}
	})
}
