package idx

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

// twoByThree is unsigned bytes on two axes, whose lengths are big-endian.
const twoByThree = "\x00\x00\x08\x02" + "\x00\x00\x00\x02\x00\x00\x00\x03" + "\x01\x02\x03\x04\x05\xff"

func TestAFileIsReadWithOrWithoutGzip(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, twoByThree)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	for _, file := range [][]byte{[]byte(twoByThree), zipped.Bytes()} {
		contents, err := Decompressed(bytes.NewReader(file))
		require.NoError(t, err)
		stream := bufio.NewReader(contents)
		require.True(t, Holds(stream))
		shape, data, err := Read(stream, 2)
		require.NoError(t, err)
		require.Equal(t, []int{2, 3}, shape)
		require.Equal(t, []byte{1, 2, 3, 4, 5, 255}, data)
	}
}

func TestDamageIsRefused(t *testing.T) {
	files := []string{"\x00\x00\x08\x02" + "\x7f\xff\xff\xff\x7f\xff\xff\xff", "\x00\x00\x08\x01\x00\x00\x00\x01\x07"}
	for length := range len(twoByThree) {
		files = append(files, twoByThree[:length])
	}
	for _, file := range files {
		_, _, err := Read(bytes.NewReader([]byte(file)), 2)
		require.Error(t, err, "%q", file)
	}
}
