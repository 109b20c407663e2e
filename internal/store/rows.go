package store

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	pb "github.com/upkeep/upkeep/gen/upkeep/v1"
	"github.com/upkeep/upkeep/internal/fleet"
	"github.com/upkeep/upkeep/internal/state"
	"github.com/upkeep/upkeep/internal/storagepb"
)

// rows holds a commit as columns, so that each table takes one statement however many rows change.
type rows struct {
	putRecords, deletedRecords recordColumns

	deletedOperations, leftLive, leftFinished []int64
	newDefinitions, editedDefinitions         definitionColumns
	// Operations that let go of their targets are written before those that take one.
	newLive, idleLive, busyLive liveColumns
	finished                    finishedColumns
	attempts                    attemptColumns

	events     []*pb.Event
	tombstones []state.Tombstone
	replies    []state.Reply
}

type recordColumns struct {
	kinds, names []string
	values       [][]byte
}

type definitionColumns struct {
	ids                              []int64
	names, targets, rollouts, labels []string
	uids                             []pgtype.UUID
	definitions                      [][]byte
}

type liveColumns struct {
	ids         []int64
	busyTargets []string
	errorCounts []int32
	progress    [][]byte
}

type finishedColumns struct {
	liveColumns
	states   []string
	endTimes []time.Time
	dropped  []bool
}

type attemptColumns struct {
	ids      []int64
	numbers  []int32
	attempts [][]byte
}

func (r *rows) addRecord(entry *storagepb.JournalEntry_Record) {
	into := &r.putRecords
	if entry.GetValue() == nil {
		into = &r.deletedRecords
	}
	into.kinds, into.names, into.values = append(into.kinds, entry.GetKind()), append(into.names, entry.GetName()), append(into.values, entry.GetValue())
}

func (r *rows) addDefinition(op *fleet.Operation, isNew bool) {
	into := &r.editedDefinitions
	if isNew {
		into = &r.newDefinitions
	}
	into.ids, into.names, into.targets = append(into.ids, op.ID), append(into.names, op.Name), append(into.targets, op.Target)
	into.rollouts, into.labels = append(into.rollouts, op.Def.GetRollout()), append(into.labels, encodeLabels(op.Def.GetLabels()))
	into.uids, into.definitions = append(into.uids, pgtype.UUID{Bytes: op.UID, Valid: true}), append(into.definitions, op.Def.Encoded)
}

func (r *rows) addProgress(stored, op *fleet.Operation, progress []byte) {
	wasLive := stored != nil && !stored.Finished()
	if stored != nil && !wasLive {
		r.leftFinished = append(r.leftFinished, op.ID)
	}
	switch {
	case op.Finished():
		if wasLive {
			r.leftLive = append(r.leftLive, op.ID)
		}
		r.finished.add(op, progress)
		r.finished.states = append(r.finished.states, op.State().String())
		r.finished.endTimes = append(r.finished.endTimes, op.Status().GetEndTime().AsTime())
		r.finished.dropped = append(r.finished.dropped, op.Progress.GetDropped())
	case !wasLive:
		r.newLive.add(op, progress)
	case op.Busy():
		r.busyLive.add(op, progress)
	default:
		r.idleLive.add(op, progress)
	}
}

func (c *liveColumns) add(op *fleet.Operation, progress []byte) {
	busyTarget := ""
	if op.Busy() {
		busyTarget = op.Target
	}
	c.ids, c.busyTargets = append(c.ids, op.ID), append(c.busyTargets, busyTarget)
	c.errorCounts, c.progress = append(c.errorCounts, op.Status().GetErrorCount()), append(c.progress, progress)
}

func (r *rows) addAttempt(ended state.EndedAttempt, encoded []byte) {
	into := &r.attempts
	into.ids, into.numbers, into.attempts = append(into.ids, ended.OperationID), append(into.numbers, ended.Attempt.GetNumber()), append(into.attempts, encoded)
}

// statements queues only those that have rows.
type statements struct{ *pgx.Batch }

func (s statements) add(count int, sql string, args ...any) {
	if count > 0 {
		s.Queue(sql, args...)
	}
}

func (r *rows) queue(batch *pgx.Batch, now time.Time) {
	s := statements{batch}
	s.add(len(r.deletedRecords.names), `
		DELETE FROM records USING unnest($1::text[], $2::text[]) AS gone (kind, name)
		WHERE (records.kind, records.name) = (gone.kind COLLATE "C", gone.name COLLATE "C")`,
		r.deletedRecords.kinds, r.deletedRecords.names)
	s.add(len(r.putRecords.names), `
		INSERT INTO records SELECT * FROM unnest($1::text[], $2::text[], $3::bytea[])
		ON CONFLICT (kind, name) DO UPDATE SET value = excluded.value`,
		r.putRecords.kinds, r.putRecords.names, r.putRecords.values)
	s.add(len(r.attempts.ids), `INSERT INTO attempts SELECT unnest($1::bigint[]), unnest($2::integer[]), unnest($3::bytea[])`,
		r.attempts.ids, r.attempts.numbers, r.attempts.attempts)
	r.queueOperations(s, now)
	r.queueEvents(s, now)
	r.queueTombstones(s)
	for _, reply := range r.replies {
		s.Queue(`INSERT INTO replies VALUES ($1, $2, $3, coalesce($4, ''::bytea))`, reply.ID, now, reply.Fingerprint, reply.Body)
	}
}

func (r *rows) queueOperations(s statements, now time.Time) {
	s.add(len(r.deletedOperations), `
		WITH live AS (DELETE FROM live_operations WHERE id = ANY($1)),
		     finished AS (DELETE FROM finished_operations WHERE id = ANY($1)),
		     tried AS (DELETE FROM attempts WHERE operation_id = ANY($1)),
		     printed AS (DELETE FROM output WHERE operation_id = ANY($1))
		DELETE FROM operations WHERE id = ANY($1)`, r.deletedOperations)
	s.add(len(r.leftLive), `DELETE FROM live_operations WHERE id = ANY($1)`, r.leftLive)
	s.add(len(r.leftFinished), `DELETE FROM finished_operations WHERE id = ANY($1)`, r.leftFinished)

	made, edited := r.newDefinitions, r.editedDefinitions
	s.add(len(made.ids), `
		INSERT INTO operations
		SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::uuid[]), unnest($4::text[]), nullif(unnest($5::text[]), ''),
		       nullif(unnest($6::text[]), '')::jsonb, $7, unnest($8::bytea[])`,
		made.ids, made.names, made.uids, made.targets, made.rollouts, made.labels, now, made.definitions)
	s.add(len(edited.ids), `
		UPDATE operations SET labels = nullif(new.labels, '')::jsonb, definition = new.definition
		FROM unnest($1::bigint[], $2::text[], $3::bytea[]) AS new (id, labels, definition) WHERE operations.id = new.id`,
		edited.ids, edited.labels, edited.definitions)

	// The rows exist. An UPDATE would need a join, which turns quadratic once the table has been analyzed while empty.
	for _, live := range []liveColumns{r.idleLive, r.busyLive} {
		s.add(len(live.ids), `
			INSERT INTO live_operations SELECT unnest($1::bigint[]), nullif(unnest($2::text[]), ''), unnest($3::integer[]), unnest($4::bytea[])
			ON CONFLICT (id) DO UPDATE SET busy_target = excluded.busy_target, error_count = excluded.error_count, progress = excluded.progress`,
			live.ids, live.busyTargets, live.errorCounts, live.progress)
	}
	s.add(len(r.newLive.ids), `
		INSERT INTO live_operations SELECT unnest($1::bigint[]), nullif(unnest($2::text[]), ''), unnest($3::integer[]), unnest($4::bytea[])`,
		r.newLive.ids, r.newLive.busyTargets, r.newLive.errorCounts, r.newLive.progress)
	done := r.finished
	s.add(len(done.ids), `
		INSERT INTO finished_operations
		SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::integer[]), unnest($4::timestamptz[]), unnest($5::boolean[]), unnest($6::bytea[])`,
		done.ids, done.states, done.errorCounts, done.endTimes, done.dropped, done.progress)
}

func (r *rows) queueEvents(s statements, now time.Time) {
	ids := make([]int64, len(r.events))
	for index, event := range r.events {
		ids[index] = event.GetId()
	}
	args := []any{ids, now}
	for _, field := range []func(*pb.Event) string{
		(*pb.Event).GetKind, (*pb.Event).GetName, (*pb.Event).GetType, (*pb.Event).GetActor,
		(*pb.Event).GetReason, (*pb.Event).GetMessage, (*pb.Event).GetTarget, (*pb.Event).GetRollout,
	} {
		column := make([]string, len(r.events))
		for index, event := range r.events {
			column[index] = field(event)
		}
		args = append(args, column)
	}
	s.add(len(ids), `
		INSERT INTO events
		SELECT unnest($1::bigint[]), $2, unnest($3::text[]), unnest($4::text[]), unnest($5::text[]), unnest($6::text[]),
		       unnest($7::text[]), unnest($8::text[]), unnest($9::text[]), unnest($10::text[])`, args...)
}

func (r *rows) queueTombstones(s statements) {
	removed := map[state.Tombstone]bool{}
	for _, tombstone := range r.tombstones {
		removed[state.Tombstone{Kind: tombstone.Kind, Name: tombstone.Name}] = tombstone.Removed
	}
	var added recordColumns
	for tombstone, isRemoved := range removed {
		if isRemoved {
			s.Queue(`DELETE FROM tombstones WHERE kind = $1 AND name = $2`, string(tombstone.Kind), tombstone.Name)
		} else {
			added.kinds, added.names = append(added.kinds, string(tombstone.Kind)), append(added.names, tombstone.Name)
		}
	}
	s.add(len(added.names), `INSERT INTO tombstones SELECT unnest($1::text[]), unnest($2::text[]) ON CONFLICT DO NOTHING`, added.kinds, added.names)
}
