/** Raise it with any change below. A file of another version is deleted, and built again. */
export const SCHEMA_VERSION = 1;

/** Terms arrive ready, so the tokenizer only splits at spaces: it takes all that is not ASCII for letters. */
export const SCHEMA = `
  CREATE TABLE transcripts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, transcript_id TEXT NOT NULL, session_id TEXT NOT NULL,
    revision TEXT NOT NULL, cursor TEXT NOT NULL, passages INT NOT NULL,
    embedded INT NOT NULL DEFAULT 0, model TEXT NOT NULL DEFAULT '', UNIQUE (key, transcript_id));
  CREATE TABLE passages (id INTEGER PRIMARY KEY, source TEXT NOT NULL);
  CREATE VIRTUAL TABLE words USING fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = "ascii tokenchars '-_./:@~^#?'");
  -- A row holds the vectors of several passages in a row, since reading a row costs more than comparing it.
  CREATE TABLE vectors (first_id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);
  -- Has a row while the file still holds the bytes of something that was removed.
  CREATE TABLE remains (present INT PRIMARY KEY);`;
