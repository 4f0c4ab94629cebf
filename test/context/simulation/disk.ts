import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { marksIn, SECRET, stampsIn } from './text.js';

function readFrom(path, start, end) {
  const bytes = Buffer.allocUnsafe(end - start);
  const descriptor = openSync(path);
  const length = readSync(descriptor, bytes, 0, bytes.length, start);
  closeSync(descriptor);
  // A line may be half written.
  return bytes.subarray(0, bytes.subarray(0, length).lastIndexOf('\n') + 1);
}

/** The transcripts, read with none of the product's code, and only as far as they have grown. */
export class Disk {
  #files = new Map();
  /** For each mark, the entry that holds it. */
  holders = new Map();
  /** The marks of the entries that a stub stood for when a summariser read them. */
  hidden = new Set();

  constructor(stateDir, fail) {
    this.folder = join(stateDir, 'agents/main/sessions');
    this.fail = fail;
  }

  /** Call it while the session is held, so that no file is renamed meanwhile. */
  refresh() {
    const missing = new Set(this.#files.keys());
    for (const name of readdirSync(this.folder).filter((each) => /\.jsonl(\.reset\..*)?$/.test(each))) {
      const [stem] = name.split('.jsonl');
      const file = this.#files.get(stem) ?? { offset: 0, entries: new Map() };
      this.#files.set(stem, file);
      missing.delete(stem);
      const path = join(this.folder, name);
      const { size } = statSync(path);
      if (size < file.offset) this.fail('on-disk-once', `${name} shrank`);
      if (size <= file.offset) continue;
      const added = readFrom(path, file.offset, size);
      file.offset += added.length;
      for (const line of added.toString().split('\n').slice(0, -1)) this.#add(file, line);
    }
    if (missing.size > 0) this.fail('on-disk-once', `the transcript of ${[...missing].join()} is gone`);
  }

  #add(file, line) {
    const { type, id, parentId, parentSession, firstKeptEntryId, summary, data } = JSON.parse(line);
    if (type === 'session') return void Object.assign(file, { sessionId: id, isSuccessor: Boolean(parentSession) });
    const marks = type === 'message' ? [...new Set(marksIn(line))] : [];
    for (const mark of marks) {
      // A successor file repeats the kept entries under their ids. No other copy is allowed.
      const holder = this.holders.get(mark) ?? { id, originals: 0 };
      if (!file.isSuccessor) holder.originals++;
      if (holder.id !== id || holder.originals > 1 || file.entries.has(id))
        this.fail('on-disk-once', `${mark} is stored twice`);
      this.holders.set(mark, holder);
    }
    for (const [target, { masked }] of Object.entries(data?.results ?? {}))
      for (const mark of (masked && file.entries.get(target)?.marks) || []) this.hidden.add(mark);
    if (line.includes(`. ${SECRET}`)) this.fail('silence', 'a flush is in the transcript');
    file.leaf = { id, marks, parent: file.entries.get(parentId), firstKeptEntryId, summary };
    file.entries.set(id, file.leaf);
  }

  /** The marks in a transcript's context, and the stamp of its summary. */
  context(sessionId) {
    const marks = [];
    let compaction;
    const file = [...this.#files.values()].find((each) => each.sessionId === sessionId);
    for (let entry = file?.leaf; entry; entry = entry.parent) {
      marks.push(...entry.marks);
      if (entry.firstKeptEntryId) compaction ??= entry;
      if (entry.id === compaction?.firstKeptEntryId) break;
    }
    return { marks, stamp: stampsIn(compaction?.summary ?? '')[0] };
  }
}
