package operating

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upkeep/upkeep/internal/testing/pgtest"
	"github.com/upkeep/upkeep/internal/testing/scyllatest"
	"github.com/upkeep/upkeep/internal/testing/upkeeptest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestDoctorFindsEachFaultAndSeesItMended(t *testing.T) {
	t.Parallel()
	guarded := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, []string{http.MethodGet, http.MethodOptions}, r.Method, "the doctor must change nothing")
		if r.Header.Get("Authorization") != "Bearer the-right-token" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	cluster := scyllatest.New(t, scyllatest.Options{})
	server := upkeeptest.Start(t, upkeeptest.Options{Secrets: map[string]string{"prom": "a-stale-token", "chat": hangsUp + "/T0/hidden-path"}})
	server.MustApply(`
{kind: Backend, name: prom, spec: {prometheus: {endpoint: %q, tokenSecret: prom}}}
---
{kind: Backend, name: jobs, spec: {webhook: {endpoint: %[1]q, tokenSecret: jobs}}}
---
{kind: Backend, name: chat, spec: {webhook: {endpointSecret: chat}}}
---
{kind: Backend, name: ring, spec: {scylla: {endpoints: [%q]}}}`, guarded, cluster.Node(0).URL)
	doctor := []string{"doctor", "--database-url", server.DatabaseURL, "--secrets-dir", server.SecretsDir}

	out, code := upkeep(t, doctor...)
	require.Equal(t, 1, code, out)
	for _, line := range []string{
		`ok +schema: `,
		`FAIL +secret jobs: .*no such file.*\n +to mend: put its value in the file jobs .*backend/jobs`,
		`FAIL +backend/prom: it refuses the credentials\n +to mend: put valid credentials`,
		`FAIL +backend/chat: it cannot be reached`,
		`ok +backend/ring: it lists 1 node`,
		`4 checks failed`,
	} {
		require.Regexp(t, line, out)
	}
	require.NotContains(t, out, "hidden-path")
	require.NotContains(t, out, "a-stale-token")

	for name, value := range map[string]string{"prom": "the-right-token", "jobs": "the-right-token", "chat": serve(t, http.NotFound)} {
		require.NoError(t, os.WriteFile(filepath.Join(server.SecretsDir, name), []byte(value), 0o600))
	}
	require.Regexp(t, `ok +leader: `, mustUpkeep(t, doctor...))
	server.Stop()
	upkeeptest.Await(t, "the lease to lapse", func(context.Context) (string, error) { return mustUpkeep(t, doctor...), nil },
		func(out string) bool { return strings.Contains(out, "warn  leader: no server leads") })
}

func TestDoctorGivesUpOnASilentBackend(t *testing.T) {
	t.Parallel()
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	server := upkeeptest.Start(t, upkeeptest.Options{})
	server.MustApply(`
{kind: Backend, name: metal, spec: {ironic: {endpoint: %q}}}
---
{kind: Backend, name: prom, spec: {prometheus: {endpoint: %[1]q}}}
---
{kind: Target, name: db, spec: {scylla: {endpoint: %[1]q}}}`, silent)

	out, code := upkeep(t, "doctor", "--database-url", server.DatabaseURL, "--backend-timeout", "200ms")
	require.Equal(t, 1, code, out)
	require.Regexp(t, `FAIL +backend/metal: no answer within`, out)
	require.Regexp(t, `FAIL +backend/prom: .*no answer within`, out)
	require.Regexp(t, `warn +Scylla nodes without a Backend: 1 of 1 node not up`, out)
}

func TestDoctorWithoutADatabase(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "mistyped")
	out, code := upkeep(t, "doctor", "--data-dir", dir)
	require.Equal(t, 1, code, out)
	require.Contains(t, out, "holds no private database")
	require.NoDirExists(t, dir)

	out, code = upkeep(t, "doctor", "--database-url", "postgres://me:hunter2@/upkeep?host="+t.TempDir(), "--secrets-dir", dir)
	require.Equal(t, 1, code, out)
	require.Regexp(t, `FAIL +database: .*\n +to mend: start PostgreSQL`, out)
	require.Regexp(t, `FAIL +secrets: `, out)
	require.NotContains(t, out, "hunter2")
}

func TestMigrateAndANewerSchema(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	require.Regexp(t, "warn +schema: it is at version 0.*\n.*upkeep migrate", mustUpkeep(t, "doctor", "--database-url", url))
	for range 2 {
		require.Contains(t, mustUpkeep(t, "migrate", "--database-url", url), "The schema is at version")
	}
	require.Regexp(t, "ok +schema", mustUpkeep(t, "doctor", "--database-url", url))

	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "UPDATE schema_migrations SET version = version + 1")
	require.NoError(t, err)
	for _, command := range []string{"migrate", "doctor", "serve"} {
		out, code := upkeep(t, command, "--database-url", url)
		require.Equal(t, 1, code, out)
		require.Contains(t, out, "run a newer upkeep")
	}
}
