// Writes states in the layout of OpenClaw 2026.9.6, with the tables and columns that an import reads.
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { compress, init } from '@bokuweb/zstd-wasm';
import sqlite from 'node-sqlite3-wasm';
import xxhash from 'xxhash-wasm';

await init();
const hasher = await xxhash();

export const START = Date.parse('2026-12-01T10:00:00Z');
export const AGENT_DATABASE = 'agents/main/agent/openclaw-agent.sqlite';

const AGENT_TABLES = `
  CREATE TABLE session_nodes (session_key TEXT PRIMARY KEY, current_session_id TEXT, entry_json TEXT, updated_at INTEGER) STRICT;
  CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, created_at INTEGER) STRICT;
  CREATE TABLE transcript_events (session_id TEXT, seq INTEGER, event_json TEXT, event_zstd BLOB, PRIMARY KEY (session_id, seq)) STRICT;
  CREATE TABLE session_transcript_archives (session_id TEXT, session_key TEXT, reason TEXT, encoding TEXT,
    archive_blob BLOB, archive_sha256 TEXT, archive_name TEXT, created_at INTEGER) STRICT;
  CREATE TABLE session_transcript_cold_archives (session_id TEXT, archive_name TEXT, archive_sha256 TEXT,
    event_count INTEGER, last_seq INTEGER, archive_blob BLOB) STRICT;
  CREATE TABLE session_pending_inputs (seq INTEGER PRIMARY KEY, session_key TEXT, message_json TEXT, state TEXT, consumed_event_id TEXT) STRICT;
  CREATE TABLE auth_profile_store (secret TEXT) STRICT;
  INSERT INTO auth_profile_store VALUES ('zqcredential');`;

export const pack = (text) => Buffer.from(compress(Buffer.from(text), 1));
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** A frame with a checksum, as events have. */
export function packEvent(text) {
  const frame = Buffer.concat([pack(text), Buffer.alloc(4)]);
  frame[4] |= 0b100;
  frame.writeUInt32LE(Number(BigInt.asUintN(32, hasher.h64(text))), frame.length - 4);
  return frame;
}

export function put(dir, name, content) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
}

export function openDatabase(dir, name, version) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  const database = new sqlite.Database(join(dir, name));
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL');
  if (version !== undefined) database.exec(`PRAGMA user_version = ${version}`);
  return database;
}

/** An entry whose id is its text. Those that end in `-R` are the model's. */
export function said(text, fields = {}, message = {}) {
  const body = text.endsWith('-R')
    ? { role: 'assistant', content: [{ type: 'text', text }], provider: 'double', model: 'test', stopReason: 'stop' }
    : { role: 'user', content: text };
  return { type: 'message', id: text, ...fields, message: { ...body, timestamp: START, ...message } };
}

/** A transcript's lines. Each entry follows the one before it, unless it names its parent. */
export function* linesOf(id, entries, version = 4) {
  const timestamp = new Date(START).toISOString();
  yield JSON.stringify({ type: 'session', version, id, timestamp, cwd: '/' });
  let parentId = null;
  for (const each of entries) {
    const entry = typeof each === 'string' ? said(each) : each;
    yield JSON.stringify({ type: entry.type, id: entry.id, parentId, timestamp, ...entry });
    parentId = entry.type === 'leaf' ? entry.targetId : entry.id;
  }
}

/** The database of the agent `main`. Keys are short. */
export class AgentDatabase {
  #time = START;

  constructor(dir) {
    this.dir = dir;
    this.database = openDatabase(dir, AGENT_DATABASE, 23);
    this.database.exec(AGENT_TABLES);
  }

  insert(table, ...values) {
    this.database.run(`INSERT INTO ${table} VALUES (${values.map(() => '?').join()})`, values);
  }

  /** Adds a window, and makes it the key's current one. */
  window(key, id, entries, row = {}) {
    const updatedAt = (this.#time += 1000);
    const entry = JSON.stringify({ sessionId: id, updatedAt, ...row });
    this.database.run('REPLACE INTO session_nodes VALUES (?, ?, ?, ?)', [`agent:main:${key}`, id, entry, updatedAt]);
    this.database.run('REPLACE INTO session_windows VALUES (?, ?, ?)', [id, `agent:main:${key}`, updatedAt]);
    const insert = this.database.prepare('REPLACE INTO transcript_events VALUES (?, ?, ?, ?)');
    let seq = 0;
    for (const line of entries ? linesOf(id, entries) : [])
      insert.run([id, seq++, ...(line.length > 3000 ? [null, packEvent(line)] : [line, null])]);
    insert.finalize();
  }

  /** Returns the name of its file in the state. */
  cold(key, id, entries, { isBlob = false } = {}) {
    this.window(key, id);
    const events = [...linesOf(id, entries)].map((json, seq) => ({ kind: 'event', row: { seq, event_json: json } }));
    const records = [{ kind: 'header', version: 1, sessionId: id }, ...events, { kind: 'fts', row: { text: 'x' } }];
    const bytes = pack(records.map((record) => `${JSON.stringify(record)}\n`).join(''));
    const name = `${sha256(bytes)}.jsonl.zst`;
    const sizes = [events.length, events.length - 1];
    this.insert('session_transcript_cold_archives', id, name, sha256(bytes), ...sizes, isBlob ? bytes : null);
    if (!isBlob) put(this.dir, `agents/main/sessions/cold/${name}`, bytes);
    return `agents/main/sessions/cold/${name}`;
  }

  deleted(key, id, bytes, name = `${id}.zst`) {
    const values = [id, `agent:main:${key}`, 'deleted', 'zstd', bytes, sha256(bytes), name, this.#time];
    this.insert('session_transcript_archives', ...values);
  }

  close() {
    this.database.close();
  }
}
