import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { postgresBin } from './postgres.js';

/** Everything under some state directories, by path, and a dump of the database if the config names one. */
function storedBytes(stateDirs, config) {
  const places = new Map();
  for (const dir of stateDirs) {
    for (const name of readdirSync(dir, { recursive: true })) {
      const path = join(dir, name);
      try {
        places.set(path, name + (statSync(path).isFile() ? readFileSync(path, 'latin1') : ''));
      } catch (error) {
        // A running gateway's locks and temporary files come and go.
        if (error.code !== 'ENOENT') throw error;
      }
    }
  }
  const { url, schema } = config?.plugins?.entries?.['storage-postgres']?.config ?? {};
  if (url) places.set('database', String(execFileSync(join(postgresBin, 'pg_dump'), ['--schema', schema, url])));
  return places;
}

/** The places in which a text occurs. */
export const placesOf = (text, stateDirs, config) =>
  [...storedBytes(stateDirs, config)].flatMap(([place, bytes]) => (bytes.includes(text) ? [place] : []));
