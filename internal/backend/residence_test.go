package backend

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/value"
)

// A card has memory of its own, and one program, which doubles what is bound to it.
type card struct {
	Backend
	Executable
	bound         *onCard
	uploads, live int
	broken        error
}

type onCard struct {
	card   *card
	values []float64
}

func (c *card) Upload(host value.Buffer) (Buffer, error) {
	c.uploads++
	c.live++
	return &onCard{c, slices.Clone(value.As[float64](host))}, nil
}

func (c *card) Bind(_ *gorgonia.Node, to Buffer) { c.bound = to.(*onCard) }

func (c *card) step(t *testing.T, r *Residence, host []float64, stay Stay) {
	require.NoError(t, r.Bind(c, c, nil, value.BufferOf(host), stay))
	c.bound.values[0] *= 2
}

func (b *onCard) Read() (value.Buffer, error) { return value.BufferOf(b.values), b.card.broken }
func (b *onCard) Release()                    { b.card.live-- }

func TestWeightsMoveOnceEachWay(t *testing.T) {
	c, r, weights := &card{}, &Residence{}, []float64{1}
	for _, stay := range []Stay{Work, Work, Visit} {
		c.step(t, r, weights, stay)
	}
	require.Equal(t, 1, c.uploads)
	require.Equal(t, []float64{1}, weights)
	require.NoError(t, r.Fetch())
	require.Equal(t, []float64{8}, weights)
	require.Zero(t, c.live)
}

func TestOnlyWhatWorksComesHome(t *testing.T) {
	for stay, uploads := range map[Stay]int{Visit: 2, Rest: 1} {
		c, r, host := &card{}, &Residence{}, []float64{1}
		c.step(t, r, host, stay)
		c.step(t, r, host, stay)
		require.NoError(t, r.Fetch())
		require.Equal(t, []float64{1}, host)
		require.Equal(t, uploads, c.uploads)
		require.Zero(t, c.live)
	}
}

func TestStaleWeightsAreNeverUsedAfterAFailedFetch(t *testing.T) {
	c, r, weights := &card{broken: errors.New("the card is gone")}, &Residence{}, []float64{1}
	c.step(t, r, weights, Work)
	require.ErrorIs(t, r.Fetch(), c.broken)
	require.ErrorIs(t, r.Bind(c, c, nil, value.BufferOf(weights), Work), c.broken)
	r.Abandon()
	c.step(t, r, weights, Work)
}
