import { appendFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { corpus, scratch } from './support.js';

const KEPT_MESSAGES = 40;

/** The four long conversations of the corpus. */
export const longTranscripts = () =>
  ['pi-mono', 'gjc-archive'].flatMap((source) => {
    const folder = join(corpus(), 'transcripts', source);
    return readdirSync(folder).flatMap((name) => (name.endsWith('.jsonl') ? [join(folder, name)] : []));
  });

/**
 * A state directory whose main session repeats real messages up to a size, with a compaction after each
 * megabyte. Its last megabyte is the same at every size.
 */
export async function largeTranscript(megabytes, stateDir = scratch()) {
  const files = await Promise.all(longTranscripts().map(readTranscriptFile));
  const messages = files.flatMap(({ branch }) =>
    branch.flatMap((entry) => (entry.type === 'message' ? [entry.message] : [])),
  );
  const folder = join(stateDir, 'agents/main/sessions');
  const path = join(folder, 'large.jsonl');
  const timestamp = new Date().toISOString();
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, 'sessions.json'),
    JSON.stringify({ 'agent:main:main': { sessionId: 'large', updatedAt: Date.now() } }),
  );
  writeFileSync(path, `${JSON.stringify({ type: 'session', version: 3, id: 'large', timestamp, cwd: '/' })}\n`);

  let [count, next] = [0, 0];
  const idOf = (number) => number.toString(16).padStart(8, '0');
  const line = (type, body) =>
    `${JSON.stringify({ type, id: idOf(++count), parentId: count > 1 ? idOf(count - 1) : null, timestamp, ...body })}\n`;
  for (let megabyte = 0; megabyte < megabytes; megabyte++) {
    if (megabyte === megabytes - 2) next = 0;
    let text =
      megabyte > 0
        ? line('compaction', {
            summary: `Summary ${megabyte}.`,
            firstKeptEntryId: idOf(count - KEPT_MESSAGES),
            tokensBefore: 180_000,
          })
        : '';
    while (text.length < 1e6) text += line('message', { message: messages[next++ % messages.length] });
    appendFileSync(path, text);
  }
  return { stateDir, path };
}
