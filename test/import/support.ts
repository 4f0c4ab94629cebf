import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildContext, history, textOf } from '@threadkeep/transcript';
import { run } from '../support/cli.js';
import { boot } from '../support/kernel.js';

/** Runs the import, and gives its report with its exit code. */
export async function importInto(stateDir, source, ...flags) {
  const { stdout, stderr, code } = await run(stateDir, ['import', 'openclaw', source, '--json', ...flags]);
  return { ...JSON.parse(stdout || '{}'), stderr, code };
}

/** Every name in a folder, with its time and bytes. */
export function snapshot(dir) {
  return ['.', ...readdirSync(dir, { recursive: true })].map((name) => {
    const stats = lstatSync(join(dir, name));
    const bytes = stats.isFile() ? readFileSync(join(dir, name)) : '';
    return [name, stats.mtimeMs, createHash('sha1').update(bytes).digest('hex')];
  });
}

/** The default plugins on an imported state. Keys are short. */
export async function openImported(stateDir, options = {}) {
  const app = await boot({ storage: null, stateDir, without: ['memory-flush'], ...options });
  const storage = app.kernel.use('storage');
  const ref = (key) => ({ key: key.startsWith('agent:') ? key : `agent:main:${key}` });
  return {
    ...app,
    storage,
    context: async (key) => buildContext((await storage.readContext(ref(key))).branch).map(textOf),
    /** All that each conversation holds, oldest first. */
    async conversations(key) {
      const found = [];
      for (const { transcriptId } of await storage.transcripts(ref(key).key)) {
        const entries = [];
        for await (const entry of storage.scan({ ...ref(key), transcriptId })) entries.push(entry);
        found.unshift(history(entries).map(textOf));
      }
      return found;
    },
  };
}
