package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// timePerRow stretches the timeout of a large commit.
const timePerRow = time.Millisecond

var allBinary = []int16{pgtype.BinaryFormatCode}

// pipeline sends prepared statements and reads their results only at the end, so the database never waits between two.
// After an error the database skips the rest.
type pipeline struct {
	inner  *pgconn.Pipeline
	ctx    context.Context // it is the lifetime of the pipeline
	cancel context.CancelCauseFunc
	rows   int
}

func startPipeline(ctx context.Context, conn *pgconn.PgConn) *pipeline {
	ctx, cancel := context.WithCancelCause(ctx)
	return &pipeline{inner: conn.StartPipeline(ctx), ctx: ctx, cancel: cancel}
}

// add copies the parameters, which are in the binary format.
func (p *pipeline) add(statement string, rows int, params ...[]byte) {
	p.rows += rows
	p.inner.SendQueryPrepared(statement, params, allBinary, nil)
}

func (p *pipeline) flush() {
	defer p.watch().Stop()
	_ = p.inner.Flush() // close gives the error
}

// close waits for the results, and frees the connection.
func (p *pipeline) close() error {
	defer p.cancel(nil)
	defer p.watch().Stop()
	_ = p.inner.Sync() // Close gives the error
	err := p.inner.Close()
	if cause := context.Cause(p.ctx); err != nil && cause != nil {
		err = cause
	}
	return classify(err)
}

// watch bounds one wait for the database. The time between two waits is the caller's, and does not count.
func (p *pipeline) watch() *time.Timer {
	return time.AfterFunc(queryTimeout+time.Duration(p.rows)*timePerRow, func() { p.cancel(unavailable{context.DeadlineExceeded}) })
}

// The statements of a commit that are not a table's.
const (
	advanceHead = "advance head"
	commit      = "commit"
)

// prepareCommits readies a new connection for pipelines.
func prepareCommits(ctx context.Context, conn *pgx.Conn) error {
	statements := map[string]string{advanceHead: `SELECT advance_head($1, $2, $3, $4, $5, $6, coalesce($7, ''::bytea))`, commit: `COMMIT`}
	for _, write := range writes {
		statements[write.name] = write.sql
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	preparing := conn.PgConn().StartPipeline(ctx)
	for name, sql := range statements {
		preparing.SendPrepare(name, sql, nil)
	}
	_ = preparing.Sync() // Close gives the error
	return preparing.Close()
}
