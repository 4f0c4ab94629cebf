import { ifMissing, isObject, parseJson } from '@threadkeep/util';
import { withFile } from './durable.js';
import { linesForward } from './lines.js';

/** The object on a file's first line; empty if there is none. */
export async function firstRecord(path: string): Promise<Record<string, unknown>> {
  const record = await withFile(path, 'r', async (file) => {
    for await (const { text = '' } of linesForward(file, (await file.stat()).size))
      if (text.trim()) return parseJson(text);
    return undefined;
  }).catch(ifMissing);
  return isObject(record) ? record : {};
}
