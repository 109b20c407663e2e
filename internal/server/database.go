package server

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/upkeep/upkeep/internal/privatepg"
	"github.com/upkeep/upkeep/internal/store"
)

// OpenDatabase opens the database that the options name, starting the private one if they name no other, and brings
// its schema up to date. A URL that fails is an error: falling back to an empty database would lose sight of all work.
func OpenDatabase(ctx context.Context, options DatabaseOptions, log *slog.Logger) (db *store.Store, closeAll func(), err error) {
	url, stopCluster := options.URL, func() {}
	if url == "" {
		dir, err := options.Dir()
		if err != nil {
			return nil, nil, err
		}
		cluster, err := privatepg.Start(ctx, privatepg.Options{Dir: dir, BinDir: options.PostgresBin, Logger: log})
		if err != nil {
			return nil, nil, fmt.Errorf("start the private database: %w", err)
		}
		url, stopCluster = cluster.URL(), func() {
			if err := cluster.Stop(); err != nil {
				log.Warn("the private database did not stop cleanly", "error", err)
			}
		}
	}
	if db, err = store.Open(url); err != nil {
		stopCluster()
		return nil, nil, err
	}
	closeAll = func() { db.Close(); stopCluster() }
	if err := db.Migrate(ctx); err != nil {
		closeAll()
		return nil, nil, err
	}
	return db, closeAll, nil
}
