// Fails if importing the package that is named, and opening it as a library, loads a server, a channel or a database.
// It looks for the package from the current folder.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire, register } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const require = createRequire(join(process.cwd(), 'index.js'));
register('./refuse-heavy.js', import.meta.url);
const { openThreadkeep } = await import(pathToFileURL(require.resolve(process.argv[2])).href);

const stateDir = mkdtempSync(join(tmpdir(), 'threadkeep-import-'));
await (await openThreadkeep({ stateDir })).close();
rmSync(stateDir, { recursive: true });
// The hook does not see `require`.
assert.deepEqual(
  Object.keys(require.cache).filter((path) => /o200k|tiktoken/.test(path)),
  [],
);
console.log('the import is light');
