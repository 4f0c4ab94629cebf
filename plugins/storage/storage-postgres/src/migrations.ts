import { ThreadkeepError } from '@threadkeep/sdk';
import { type Database, hasState } from './database.js';
import { IS_ABANDONED } from './leases.js';
import { IS_GIVEN_UP } from './mailbox.js';
import { CONVERT_OLD_ROWS, queueAsConverted } from './upgrade.js';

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

  // The functions hash what a row or a header says of its origin. They match text, so what they find must be checked.
  String.raw`CREATE INDEX ON sessions ((left(key, 256) COLLATE "C"));
   CREATE FUNCTION row_links(fields text) RETURNS int[] IMMUTABLE LANGUAGE sql AS $_$
     SELECT ARRAY(SELECT hashtext(found[1]) FROM regexp_matches(fields, '"(?:parentSessionKey|spawnedBy)":"([^"]*)', 'g') AS found) $_$;
   CREATE FUNCTION header_links(header text) RETURNS int[] IMMUTABLE LANGUAGE sql AS $_$
     SELECT ARRAY(
       SELECT hashtext(regexp_replace(regexp_replace(found[1], '^.*(Z_|[/\\])', ''), '(-topic-|\.jsonl).*', ''))
       FROM regexp_matches(header, '"parentSession":"((?:[^"\\]|\\.)*)"', 'g') AS found
       UNION ALL
       SELECT hashtext(regexp_replace(found[1], ':(thread|topic):.*', ''))
       FROM regexp_matches(header, '"sessionKey":"((?:[^"\\]|\\.)*)"', 'g') AS found WHERE found[1] ~ ':(thread|topic):') $_$;
   CREATE INDEX ON sessions USING gin (row_links(fields)) WITH (fastupdate = off);
   CREATE INDEX ON transcripts USING gin (header_links(header)) WITH (fastupdate = off);
   CREATE INDEX ON transcripts (session_id);
   CREATE INDEX ON transcripts (right(id, 13)) WHERE session IS NULL;
   CREATE INDEX ON queue (session);
   CREATE INDEX ON logs (name COLLATE "C");`,
];

const VERSION = 'SELECT coalesce(max(version), 0) AS version FROM $schema.migrations';
const IS_CURRENT = `(SELECT version FROM found) = ${MIGRATIONS.length}`;

/**
 * All that an opening does, in one round trip, since a serverless request opens anew. It clears away what killed
 * processes left, because there may be no gateway to do so. On a schema of another version it writes nothing.
 */
const OPEN = `WITH found AS (${VERSION}),
  converted AS (${CONVERT_OLD_ROWS} AND ${IS_CURRENT}),
  expired AS (DELETE FROM $schema.leases WHERE id IN (
    SELECT id FROM $schema.leases WHERE ${IS_ABANDONED} AND ${IS_CURRENT} FOR UPDATE SKIP LOCKED)),
  gone AS (DELETE FROM $schema.listeners WHERE ${IS_GIVEN_UP} AND ${IS_CURRENT} RETURNING public_key),
  unread AS (DELETE FROM $schema.events WHERE recipient = ANY (ARRAY(SELECT public_key FROM gone)))
  SELECT version FROM found`;

/** SQLSTATEs of a missing schema, table or column, and of a deadlock with a migration. */
const OTHER_SCHEMA = /^(3F000|42P01|42703|40P01)/;

/** Undefined if the statement does not fit the schema. */
async function versionBy(database: Database, statement: string): Promise<number | undefined> {
  try {
    const [found] = await database.query<{ version: number }>(statement, undefined, { once: true });
    return found?.version;
  } catch (error) {
    if (error instanceof Error && hasState(error.cause, OTHER_SCHEMA)) return undefined;
    throw error;
  }
}

/**
 * Brings the schema up to date in one transaction. Of gateways that start together, the first does it. A kernel that
 * only reads leaves an older schema as it is, since an older gateway may be running on it.
 * @returns Whether the schema is up to date.
 */
export async function migrate(database: Database, schema: string, isReadOnly: boolean): Promise<boolean> {
  const opened = isReadOnly ? undefined : await versionBy(database, OPEN);
  if (opened === MIGRATIONS.length) return true;
  const version = opened ?? (await versionBy(database, VERSION)) ?? 0;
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
  await database.query(OPEN);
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
