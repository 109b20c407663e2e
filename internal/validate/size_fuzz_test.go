package validate

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseSize(f *testing.F) {
	for _, seed := range []string{"10Gi", "512 MB", "1048576", "1k", "9999999999T", "-1G", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil {
			inBytes, err := ParseSize(strconv.FormatInt(size, 10))
			require.NoError(t, err, "it has not overflowed, and is not too small")
			require.Equal(t, size, inBytes)
		}
	})
}
