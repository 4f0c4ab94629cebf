import { ThreadkeepError } from '@threadkeep/sdk';
import type { Database } from './database.js';
import { convertOldRows, queueAsConverted } from './upgrade.js';

/** Version n is the first n of these. Add to the end, and never change one that is released. JSON is text, since jsonb refuses some strings. */
const MIGRATIONS = [
  `CREATE SEQUENCE fences;
   CREATE TABLE leases (id text PRIMARY KEY, owner uuid NOT NULL, fence bigint NOT NULL, step int NOT NULL DEFAULT 0, until timestamptz NOT NULL);
   CREATE TABLE sessions (id text PRIMARY KEY, key text NOT NULL, agent text NOT NULL, updated_at float8 NOT NULL, transcript text NOT NULL, fields text NOT NULL);
   CREATE INDEX ON sessions (agent, updated_at DESC);
   CREATE TABLE transcripts (
     id text PRIMARY KEY, number bigint GENERATED ALWAYS AS IDENTITY, session text, agent text NOT NULL, session_id text NOT NULL, header text NOT NULL,
     length int NOT NULL, bytes float8 NOT NULL, leaf text, started_at float8, modified_at float8 NOT NULL, ended_at float8, archived boolean NOT NULL DEFAULT false);
   CREATE INDEX ON transcripts (session);
   CREATE TABLE entries (transcript text REFERENCES transcripts ON DELETE CASCADE, position int, body text NOT NULL, PRIMARY KEY (transcript, position));
   CREATE TABLE inbox (id text PRIMARY KEY, number bigint GENERATED ALWAYS AS IDENTITY, owner uuid NOT NULL, message text, finished_at timestamptz);
   CREATE INDEX ON inbox (finished_at);
   CREATE TABLE logs (name text, number bigint GENERATED ALWAYS AS IDENTITY, token uuid NOT NULL UNIQUE, body text NOT NULL, PRIMARY KEY (name, number));
   CREATE TABLE documents (name text PRIMARY KEY, token uuid NOT NULL, body text NOT NULL);`,

  `CREATE SEQUENCE queue_numbers;
   CREATE TABLE queue (
     id text PRIMARY KEY, number bigint NOT NULL DEFAULT nextval('queue_numbers'), kind text NOT NULL, state text NOT NULL DEFAULT 'waiting',
     lane text NOT NULL, session text NOT NULL, channel text, parent text, record text NOT NULL, item text, notes text,
     owner uuid, started boolean NOT NULL DEFAULT false, cancelled boolean NOT NULL DEFAULT false, outcome text, finished_at timestamptz);
   CREATE INDEX ON queue (lane, started DESC, number) WHERE state = 'waiting';
   CREATE UNIQUE INDEX ON queue (lane) WHERE state = 'waiting' AND started;
   CREATE INDEX ON queue (session, state, kind) WHERE state <> 'finished';
   CREATE INDEX ON queue (finished_at) WHERE state = 'finished';
   LOCK TABLE inbox;
   INSERT INTO queue (id, kind, state, lane, session, record, item, finished_at)
     SELECT id, 'unrouted', CASE WHEN finished_at IS NULL THEN 'waiting' ELSE 'finished' END, id, '', '{}', message, finished_at FROM inbox ORDER BY number;
   DROP TABLE inbox;`,

  `CREATE TABLE indexed_transcripts (
     number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, transcript text NOT NULL UNIQUE REFERENCES transcripts ON DELETE CASCADE,
     revision text NOT NULL, cursor text NOT NULL, passages int NOT NULL, embedded int NOT NULL DEFAULT 0, model text NOT NULL DEFAULT '');
   CREATE TABLE passages (
     id bigint PRIMARY KEY, transcript bigint NOT NULL REFERENCES indexed_transcripts ON DELETE CASCADE,
     source text NOT NULL, terms tsvector NOT NULL, signs varbit, vector bytea);
   CREATE INDEX ON passages (transcript);
   CREATE INDEX ON passages USING gin (terms);`,

  `CREATE TABLE listeners (public_key text PRIMARY KEY, seen_at timestamptz NOT NULL);
   CREATE TABLE events (recipient text, number bigint GENERATED ALWAYS AS IDENTITY, sender text NOT NULL, sealed bytea NOT NULL, PRIMARY KEY (recipient, number));`,
];

async function versionOf(database: Database): Promise<number> {
  const [exists] = await database.query(`SELECT WHERE to_regclass('$schema.migrations') IS NOT NULL`, undefined, {
    once: true,
  });
  const [found] = exists
    ? await database.query<{ version: number }>('SELECT max(version) AS version FROM $schema.migrations')
    : [];
  return found?.version ?? 0;
}

/**
 * Brings the schema up to date in one transaction. Of gateways that start together, the first does it. A kernel that
 * only reads leaves an older schema as it is, since an older gateway may be running on it.
 * @returns Whether the schema is up to date.
 */
export async function migrate(database: Database, schema: string, isReadOnly: boolean): Promise<boolean> {
  const version = await versionOf(database);
  if (version > MIGRATIONS.length)
    throw new ThreadkeepError(
      'STORAGE_TOO_NEW',
      `The schema in ${database.address} has version ${version}, and this Threadkeep knows ${MIGRATIONS.length}. Upgrade Threadkeep.`,
    );
  if (isReadOnly && version > 0) {
    database.readFrom('queue', queueAsConverted(version));
    return version === MIGRATIONS.length;
  }
  if (version < MIGRATIONS.length) await applyMigrations(database, schema);
  await convertOldRows(database);
  return true;
}

async function applyMigrations(database: Database, schema: string): Promise<void> {
  const steps = MIGRATIONS.map(
    (sql, index) =>
      `IF NOT EXISTS (SELECT FROM migrations WHERE version = ${index + 1}) THEN ${sql} INSERT INTO migrations VALUES (${index + 1}); END IF;`,
  );
  // The lock and the search path both end with the transaction.
  await database.query(`DO $$ BEGIN
    SET LOCAL search_path = $schema;
    PERFORM pg_advisory_xact_lock(hashtext('threadkeep migrations'));
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${schema}') THEN CREATE SCHEMA $schema; END IF;
    CREATE TABLE IF NOT EXISTS migrations (version int PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
    ${steps.join('\n')}
  END $$`);
}
