//go:build e2e

// Package kubernetes_test runs upkeep against a real Kubernetes control plane, under the least ClusterRole.
package kubernetes_test

import (
	"flag"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/testing/kubetest"
	"github.com/upkeep/upkeep/internal/testing/pgtest"
)

var shared *kubetest.Cluster

// startShared is lazy, since the benchmarks bring control planes of their own.
var startShared = sync.OnceValue(func() (err error) {
	shared, err = kubetest.Start(kubetest.Options{FastFailure: true})
	return err
})

func sharedCluster(t testing.TB) *kubetest.Cluster {
	require.NoError(t, startShared())
	return shared
}

func TestMain(m *testing.M) {
	// The tests mostly wait for Kubernetes' timers, so more can run at once than there are cores.
	if err := flag.Set("test.parallel", "24"); err != nil {
		panic(err)
	}
	code := pgtest.Run(m)
	if shared != nil {
		shared.Stop()
	}
	os.Exit(code)
}
