import { randomUUID } from 'node:crypto';
import type { Records } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { type Database, startsWith } from './database.js';

const APPEND = 'INSERT INTO $schema.logs (name, token, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING';
const TRIM = `DELETE FROM $schema.logs WHERE name = $1 AND (SELECT sum(octet_length(body) + 1) FROM $schema.logs WHERE name = $1) > $2
  AND number NOT IN (SELECT number FROM $schema.logs WHERE name = $1 ORDER BY number DESC LIMIT $3)`;
const SWAP = `INSERT INTO $schema.documents VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET token = $2, body = $3 WHERE documents.token IN ($2, $4) RETURNING name`;

/** Logs and documents. Each write carries a token, by which a second try knows the first. */
export function recordsIn(database: Database): Records {
  const writes = new Lanes();
  const read = async (name: string): Promise<{ value?: unknown; token?: string }> => {
    const [found] = await database.query<{ body: string; token: string }>(
      'SELECT body, token FROM $schema.documents WHERE name = $1',
      [name],
    );
    return found ? { value: JSON.parse(found.body), token: found.token } : {};
  };
  const linesOf = (name: string): Promise<{ number: string; body: string }[]> =>
    database.query('SELECT number, body FROM $schema.logs WHERE name = $1 ORDER BY number', [name]);
  const namesIn = async (table: string, prefix: string): Promise<string[]> => {
    const select = `SELECT DISTINCT name FROM $schema.${table} WHERE ${startsWith('name', '$prefix')}`;
    return (await database.query<{ name: string }>(select, { prefix })).map(({ name }) => name);
  };

  return {
    async appendLog(name, record) {
      await writes.run(name, () => database.query(APPEND, [name, randomUUID(), JSON.stringify(record ?? null)]));
    },
    readLog: async (name) => (await linesOf(name)).map(({ body }): unknown => JSON.parse(body)),
    async trimLog(name, { maxBytes, keepLines }) {
      await database.query(TRIM, [name, maxBytes, keepLines]);
    },
    removeFromLog: (name, matches) =>
      writes.run(name, async () => {
        const rows = await linesOf(name);
        const numbers = rows.filter(({ body }) => matches(JSON.parse(body))).map(({ number }) => number);
        await database.query('DELETE FROM $schema.logs WHERE name = $1 AND number = ANY ($2)', [name, numbers]);
      }),
    readDocument: async (name) => (await read(name)).value,
    updateDocument: (name, change) =>
      writes.run(name, async () => {
        for (;;) {
          const { value: old, token } = await read(name);
          const value = change(old);
          if ((await database.query(SWAP, [name, randomUUID(), JSON.stringify(value), token])).length > 0) return value;
        }
      }),
    names: async (prefix = '') => ({
      logs: await namesIn('logs', prefix),
      documents: await namesIn('documents', prefix),
    }),
  };
}
