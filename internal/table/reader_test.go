package table

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

// endless repeats a text, and counts the bytes that it has given.
type endless struct {
	text  string
	given int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.given%len(e.text):])
	e.given += n
	return n, nil
}

func TestTheStartOfAStreamDecides(t *testing.T) {
	rows := &endless{text: "Bob;0,5;2\n"}
	reader, err := NewReader(io.MultiReader(strings.NewReader("name;a;b\n"), rows))
	require.NoError(t, err)
	batch, err := reader.Read(2)
	require.NoError(t, err)
	require.Equal(t, []string{"0.5", "2", "0.5", "2"}, batch.Cells)
	require.Less(t, rows.given, 2*StartBytes)
}

func TestBatchesHoldEachRowOnce(t *testing.T) {
	reader, err := NewReader(iotest.OneByteReader(strings.NewReader("1\r\n2\r\r\n3\r4\n5\r")))
	require.NoError(t, err)
	for _, want := range [][]string{{"1", "2"}, {"3", "4"}, {"5"}} {
		batch, err := reader.Read(2)
		require.NoError(t, err)
		require.Equal(t, want, batch.Cells)
	}
	_, err = reader.Read(2)
	require.ErrorIs(t, err, io.EOF)
}

func TestAFailedReadIsNotTheEnd(t *testing.T) {
	_, err := NewReader(io.MultiReader(strings.NewReader("1,2\n"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestNotes(t *testing.T) {
	for text, want := range map[string]string{
		"1,2\n,\n,":         "the table ends above line 2",
		"1.234;5":           "took the point in 1.234 for a decimal one",
		"a,1\nb,2\nTotal,3": "took line 3 for a row",
	} {
		table, err := Decode([]byte(text))
		require.NoError(t, err)
		require.Len(t, table.Notes, 1)
		require.Contains(t, table.Notes[0], want)
	}
}

func TestTheAdviceOnASecondHeaderWorks(t *testing.T) {
	_, err := Decode([]byte("name,mass\n,kg\nBob,80"))
	require.ErrorContains(t, err, "start it with # and a space")
	table, err := Decode([]byte("name,mass\n# ,kg\nBob,80"))
	require.NoError(t, err)
	require.Equal(t, []string{"80"}, table.Cells)
}
