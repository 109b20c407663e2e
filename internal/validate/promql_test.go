package validate

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzCheckBrackets(f *testing.F) {
	for query, wellFormed := range map[string]bool{
		`sum(rate(x{a="(\")"}[5m])) # it's fine (`: true, "x{a=`\\`}": true, "(x # )\n)": true,
		`sum(x`: false, `x)`: false, `(x]`: false, `x{a="b}`: false,
	} {
		require.Equal(f, wellFormed, checkBrackets(query) == nil, query)
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, query string) {
		if checkBrackets(query) == nil {
			require.NoError(t, checkBrackets("("+query+"\n)"))
			require.Error(t, checkBrackets("("+query))
		}
	})
}
