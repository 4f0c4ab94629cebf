import type { IndexedTranscript, SearchIndex, TermPattern } from '@threadkeep/sdk';
import { IDS_PER_TRANSCRIPT, NearestPassages, passageId } from '@threadkeep/storage-kit';
import { type Database, digest } from './database.js';

/** The server picks this many passages by the signs of their vectors, and their cosines are then taken here. */
const NEAREST_CANDIDATES = 1000;

const TRANSCRIPTS = `SELECT i.number::float8, s.key, i.transcript AS "transcriptId", t.session_id AS "sessionId",
    i.revision, i.cursor, i.passages, i.embedded, i.model
  FROM $schema.indexed_transcripts i JOIN $schema.transcripts t ON t.id = i.transcript JOIN $schema.sessions s ON s.id = t.session`;

const insertPassages = (transcript: string): string => `WITH indexed AS (${transcript} RETURNING *),
  added AS (
    INSERT INTO $schema.passages (id, transcript, source, terms)
    SELECT number * ${IDS_PER_TRANSCRIPT} + passages - $count + place - 1, number, source,
      array_to_tsvector(string_to_array(terms, ' '))
    FROM indexed, unnest($sources::text[], $terms::text[]) WITH ORDINALITY AS batch (source, terms, place))
  SELECT number::float8, passages, embedded, model FROM indexed`;

/** The lock makes a transcript that is being deleted count as missing, where the foreign key would fail. */
const START_TRANSCRIPT =
  insertPassages(`INSERT INTO $schema.indexed_transcripts (transcript, revision, cursor, passages)
  SELECT id, $revision, $cursor, $count::int FROM $schema.transcripts WHERE id = $transcriptId FOR KEY SHARE ON CONFLICT DO NOTHING`);

const CONTINUE_TRANSCRIPT = insertPassages(`UPDATE $schema.indexed_transcripts
  SET revision = $revision, cursor = $cursor, passages = passages + $count::int
  WHERE transcript = $transcriptId AND cursor = $after`);

const ADD_VECTORS = `WITH indexed AS (
    UPDATE $schema.indexed_transcripts SET model = $model, embedded = $start::int + cardinality($vectors::bytea[])
    WHERE number = $number AND CASE WHEN model = $model THEN embedded ELSE 0 END = $start RETURNING number)
  UPDATE $schema.passages SET vector = batch.vector, signs = batch.signs
  FROM indexed, unnest($vectors::bytea[], $signs::varbit[]) WITH ORDINALITY AS batch (vector, signs, place)
  WHERE id = $firstId::bigint + place - 1`;

const FIND = `SELECT (SELECT json_build_object('count', coalesce(max(count), 0), 'ids', coalesce(json_agg(id), '[]')) FROM (
    SELECT id, count(*) OVER () FROM $schema.passages WHERE terms @@ query::tsquery AND transcript = ANY ($scope::bigint[])
    ORDER BY id DESC LIMIT $limit) AS found) AS postings
  FROM unnest($queries::text[]) WITH ORDINALITY AS patterns (query, place) ORDER BY place`;

/** A passage past `embedded` may still have another model's vector. */
const NEAREST = `SELECT id::float8, vector FROM $schema.indexed_transcripts i JOIN $schema.passages p ON p.transcript = i.number
  WHERE i.number = ANY ($scope::bigint[]) AND model = $model AND id % ${IDS_PER_TRANSCRIPT} < embedded
  ORDER BY bit_count(signs # $signs::varbit) LIMIT ${NEAREST_CANDIDATES}`;

/** Cast to `tsquery`, a term in quotes is taken as it is, with no parser or dictionary. */
const quoted = (term: string): string => `'${term.replace(/['\\]/g, '$&$&')}'`;

const queryOf = ({ terms, prefixes = [] }: TermPattern): string =>
  [...terms.map(quoted), ...prefixes.map((prefix) => `${quoted(prefix)}:*`)].join(' | ');

const signsOf = (vector: Int8Array): string => Array.from(vector, (value) => (value > 0 ? '1' : '0')).join('');

/** PostgreSQL's own full-text search. Foreign keys delete a transcript's part of it with the transcript. */
export function searchIndexIn(database: Database): SearchIndex {
  return {
    transcripts: (key) =>
      key === undefined
        ? database.query<IndexedTranscript>(TRANSCRIPTS, [])
        : database.query<IndexedTranscript>(`${TRANSCRIPTS} WHERE s.id = $1`, [digest(key)]),

    async addPassages({ passages, after, ...reached }) {
      const statement = after === undefined ? START_TRANSCRIPT : CONTINUE_TRANSCRIPT;
      const [added] = await database.query<Omit<IndexedTranscript, keyof typeof reached>>(statement, {
        ...reached,
        after,
        count: passages.length,
        sources: passages.map(({ source }) => source),
        terms: passages.map(({ terms }) => terms),
      });
      return added && { ...reached, ...added };
    },

    async addVectors(model, batches) {
      for (const { number, start, vectors } of batches) {
        await database.query(ADD_VECTORS, {
          model,
          number,
          start,
          firstId: passageId(number, start),
          vectors: vectors.map((vector) => Buffer.from(vector)),
          signs: vectors.map(signsOf),
        });
      }
    },

    async remove(scope) {
      await database.query('DELETE FROM $schema.indexed_transcripts WHERE number = ANY ($1::bigint[])', [scope]);
    },

    async find(scope, patterns, limit) {
      const values = { scope, limit, queries: patterns.map(queryOf) };
      const rows = await database.query<{ postings: { count: number; ids: number[] } }>(FIND, values);
      return rows.map(({ postings }) => postings);
    },

    async nearest(scope, model, vector, limit) {
      const nearest = new NearestPassages(vector, limit);
      const values = { scope, model, signs: signsOf(vector) };
      for (const row of await database.query<{ id: number; vector: Buffer }>(NEAREST, values))
        nearest.offer(row.id, row.vector);
      return nearest.best();
    },

    async sources(ids) {
      const select = 'SELECT id::float8, source FROM $schema.passages WHERE id = ANY ($1::bigint[])';
      const rows = await database.query<{ id: number; source: string }>(select, [ids]);
      return new Map(rows.map(({ id, source }) => [id, source]));
    },
  };
}
