package pgtest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { Main(m) }

func TestDatabasesAreSeparateAndDropped(t *testing.T) {
	t.Parallel()
	var dropped string
	t.Run("user", func(t *testing.T) {
		dropped = URL(t)
		require.NoError(t, execute(dropped, "CREATE TABLE mine ()"))
		require.ErrorContains(t, execute(URL(t), "TABLE mine"), `"mine" does not exist`)
	})
	require.ErrorContains(t, execute(dropped, "SELECT"), "does not exist")
}

func TestOwnClusterKeepsDataAndAddress(t *testing.T) {
	t.Parallel()
	cluster := NewCluster(t, Options{TCP: true})
	url := cluster.URL()
	require.Contains(t, url, cluster.Addr())
	require.NoError(t, execute(url, "CREATE TABLE kept ()"))

	for _, end := range []func(testing.TB){cluster.Crash, cluster.Stop} {
		end(t)
		require.Error(t, execute(url, "SELECT"))
		cluster.Start(t)
		require.NoError(t, execute(url, "TABLE kept"))
	}
}
