// Package store keeps the queue, its history and its undelivered events in one SQLite file.
// One goroutine calls [Store.Commit]; the reading methods are for any, unless they say otherwise.
//
//	store.go      the tables, and the connections; wal.go, the size of the write-ahead log
//	commit.go     what one commit writes; journal.go, how changes reach the jobs' rows; state.go, a row's small fields
//	load.go       the queue at a start; factories.go, jobs that have yet to enter it
//	history.go    jobs that have left
//	outbox.go     undelivered events
//	keyed.go      clusters by their submits' keys
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
)

// migrations[n] brings format n to format n+1. Once released, an entry never changes.
var migrations = []string{`
-- A cluster's row stays after its jobs have gone, for their history. Writing it is what commits a submit:
-- rows of jobs and outbox that name a cluster with no row are the remains of one that never did.
CREATE TABLE clusters (
	id     INTEGER PRIMARY KEY,
	schedd TEXT NOT NULL,
	submit TEXT NOT NULL, -- the owner and the client's key
	jobs   INTEGER NOT NULL,
	ad     TEXT NOT NULL
) STRICT;
CREATE INDEX clusters_by_submit ON clusters (submit);

-- The journal overrules these rows.
CREATE TABLE jobs (
	id      INTEGER PRIMARY KEY, -- cluster << 32 | proc
	state   INTEGER NOT NULL,    -- EnteredCurrentStatus << 16 | flags << 4 | JobStatus
	ad      TEXT NOT NULL,       -- how it differs from the cluster's
	worker  TEXT,                -- the startd that has its run
	roster  BLOB                 -- the nodes of that, if the job is parallel
) STRICT;

CREATE TABLE journal (
	seq     INTEGER PRIMARY KEY,
	changes BLOB NOT NULL -- that one commit made to jobs; see journal.go
) STRICT;

-- A cluster that materializes late. Its jobs from next on are flagged as latent.
CREATE TABLE factories (
	cluster INTEGER PRIMARY KEY,
	next    INTEGER NOT NULL,
	total   INTEGER NOT NULL,
	paused  INTEGER NOT NULL,
	edits   TEXT NOT NULL
) STRICT;

CREATE TABLE history (
	seq   INTEGER PRIMARY KEY,
	id    INTEGER NOT NULL,
	state INTEGER NOT NULL,
	ad    TEXT NOT NULL
) STRICT;

-- It lacks the jobs whose leaving is still in the journal.
CREATE TABLE history_by_id (
	id  INTEGER PRIMARY KEY,
	seq INTEGER NOT NULL
) STRICT;

CREATE TABLE outbox (
	id      INTEGER PRIMARY KEY,
	owner   TEXT NOT NULL,
	log     TEXT NOT NULL,
	queued  INTEGER NOT NULL,
	cluster INTEGER NOT NULL, -- whose submit must commit first, or 0
	events  BLOB NOT NULL
) STRICT;

-- Where each log ended after the last events that were dropped from the outbox.
CREATE TABLE log_marks (
	owner  TEXT NOT NULL,
	log    TEXT NOT NULL,
	file   INTEGER NOT NULL,
	offset INTEGER NOT NULL,
	noted  INTEGER NOT NULL,
	PRIMARY KEY (owner, log)
) STRICT, WITHOUT ROWID;
`}

// A Store is an open database.
type Store struct {
	db          *sql.DB
	writer      *sql.Conn
	statements  map[string]*sql.Stmt // the writer's
	queries     sync.Map             // the readers' statements, by their text
	journal     journal
	lastHistory int64
	wal         wal
}

// Open opens the database, creating or upgrading it as needed.
func Open(path string) (*Store, error) {
	_, _ = sqlite.Fdatasync(true) // where there is one: a commit need not wait for the file's times
	source := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: url.Values{"_pragma": {
		usualPatience, "journal_mode(WAL)", "synchronous(FULL)", fmt.Sprintf("journal_size_limit(%d)", longestWAL), "temp_store(MEMORY)",
	}}.Encode()}
	// SQLite would make it readable by all, and gives its other files the same mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		file.Close()
	}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(8)
	s := &Store{db: db, statements: map[string]*sql.Stmt{}, wal: wal{path: path + "-wal"}}
	if s.writer, err = db.Conn(context.Background()); err == nil {
		err = s.migrate()
	}
	if err == nil {
		err = cmp.Or(s.journal.read(db), db.QueryRow("SELECT coalesce(max(seq), 0) FROM history").Scan(&s.lastHistory))
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("open the queue in %s: %w", path, err)
	}
	s.wal.grow()
	return s, nil
}

func (s *Store) migrate() error {
	ctx := context.Background()
	var format int
	if err := s.writer.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); err != nil {
		return err
	}
	if format > len(migrations) {
		return fmt.Errorf("it has format %d, and this Kuntur reads up to format %d; run the newer Kuntur that wrote it", format, len(migrations))
	}
	for ; format < len(migrations); format++ {
		script := fmt.Sprintf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", migrations[format], format+1)
		if _, err := s.writer.ExecContext(ctx, script); err != nil {
			return fmt.Errorf("upgrade to format %d: %w", format+1, err)
		}
	}
	return nil
}

// Close closes the database.
func (s *Store) Close() error {
	var failures []error
	for _, statement := range s.statements {
		failures = append(failures, statement.Close())
	}
	if s.writer != nil {
		failures = append(failures, s.writer.Close())
	}
	return errors.Join(append(failures, s.db.Close())...)
}

// prepared returns one of the writer's statements.
func (s *Store) prepared(query string) (*sql.Stmt, error) {
	if s.statements[query] == nil {
		statement, err := s.writer.PrepareContext(context.Background(), query)
		if err != nil {
			return nil, err
		}
		s.statements[query] = statement
	}
	return s.statements[query], nil
}

func (s *Store) exec(query string, args ...any) error {
	statement, err := s.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// queryBriefly is for a reader's frequent query of a few hundred rows. Once begun it cannot be cancelled, which the driver
// would check at each row.
func (s *Store) queryBriefly(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	known, ok := s.queries.Load(query)
	if !ok {
		statement, err := s.db.Prepare(query) // it is closed with the database
		if err != nil {
			return nil, err
		}
		known, _ = s.queries.LoadOrStore(query, statement)
	}
	return known.(*sql.Stmt).Query(args...)
}

// each scans every row of a query into the targets, and calls use for each.
func each(rows *sql.Rows, use func() error, targets ...any) error {
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := use(); err != nil {
			return err
		}
	}
	return rows.Err()
}
