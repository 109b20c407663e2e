package upkeep_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	upkeep "github.com/upkeep/upkeep/clients/go"
	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

func TestMain(m *testing.M) { upkeeptest.Main(m) }

func TestTheExampleRunsAgainstARealServer(t *testing.T) {
	server := upkeeptest.Start(t, upkeeptest.Options{})
	server.MustApply("{kind: Target, name: web-1}")
	t.Setenv("UPKEEP_ADDR", server.GRPCAddr)
	t.Setenv("UPKEEP_TOKEN", upkeeptest.Token)
	Example()
	require.Equal(t, pb.OperationStatus_SUCCEEDED, server.Operation("nap").GetState())
}

func TestListsArePagedAndRefusalsHaveAReason(t *testing.T) {
	t.Parallel()
	server := upkeeptest.Start(t, upkeeptest.Options{})
	server.MustApply("[{kind: Target, name: a}, {kind: Target, name: b}, {kind: Target, name: c}]")
	request := &pb.ListTargetsRequest{PageSize: 2}
	targets, err := upkeep.Collect(server.Targets(t.Context(), request))
	require.NoError(t, err)
	require.Len(t, targets, 3)
	require.Empty(t, request.GetPageToken())

	_, err = upkeep.Collect(server.Client.Attempts(t.Context(), "missing"))
	require.Equal(t, "NOT_FOUND", upkeep.Reason(err))
}
