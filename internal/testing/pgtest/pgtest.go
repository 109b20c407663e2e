// Package pgtest gives tests real PostgreSQL databases.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// serverVariable names an existing server to use in place of the shared cluster. Its user must be able to create databases.
const serverVariable = "UPKEEP_TEST_DATABASE_URL"

var (
	inMain bool
	shared = &Cluster{}

	serverURL = sync.OnceValues(func() (string, error) {
		if given := os.Getenv(serverVariable); given != "" {
			return given, nil
		}
		if !inMain {
			return "", errors.New("add to this package: func TestMain(m *testing.M) { pgtest.Main(m) }")
		}
		if err := shared.create(Options{}); err != nil {
			return "", err
		}
		return shared.URL(), nil
	})
)

// Main runs a package's tests, removes the shared cluster, and exits. Call it from TestMain.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to clean up. It returns the exit code.
func Run(m interface{ Run() int }) int {
	inMain = true
	code := m.Run()
	if err := shared.remove(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

// URL returns a new, empty database that is dropped when the test ends.
// It is on a cluster that the whole test process shares, started at the first call.
func URL(t testing.TB) string {
	t.Helper()
	server, err := serverURL()
	require.NoError(t, err, "start PostgreSQL")
	database, err := url.Parse(server)
	require.NoError(t, err, serverVariable)

	name := "upkeep_test_" + strings.ToLower(rand.Text())
	require.NoError(t, execute(server, "CREATE DATABASE "+name+" TEMPLATE template0"))
	t.Cleanup(func() { require.NoError(t, execute(server, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")) })
	database.Path = "/" + name
	return database.String()
}

func execute(server, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
