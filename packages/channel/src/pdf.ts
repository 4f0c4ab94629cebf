import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Unusable } from './download.js';

const HEAP_MB = 256;

// As source text, so that it needs no file of its own in a bundle. unpdf is pinned, since later versions need Node 22.
const READER = `
  const { parentPort, workerData: { library, bytes, chars } } = require('node:worker_threads');
  import(library).then(async ({ getDocumentProxy }) => {
    const pdf = await getDocumentProxy(bytes, { verbosity: 0, isEvalSupported: false });
    let text = '';
    for (let page = 1; page <= pdf.numPages && text.length <= chars; page++) {
      const { items } = await (await pdf.getPage(page)).getTextContent();
      text += items.map(({ str = '', hasEOL }) => str + (hasEOL ? '\\n' : '')).join('') + '\\n\\n';
    }
    parentPort.postMessage(text.trim());
  });`;

/** The text of a PDF's first pages, until it is past `chars`. A thread of its own keeps a hostile file from stalling the gateway. */
export async function pdfText(bytes: Buffer, chars: number, signal: AbortSignal): Promise<string> {
  const workerData = { library: import.meta.resolve('unpdf'), bytes: new Uint8Array(bytes), chars };
  const resourceLimits = { maxOldGenerationSizeMb: HEAP_MB };
  const worker = new Worker(READER, { eval: true, execArgv: [], workerData, resourceLimits });
  const [text] = (await once(worker, 'message', { signal })
    .catch(() => Promise.reject(new Unusable('it is damaged, locked or too complex')))
    .finally(() => worker.on('error', () => {}).terminate())) as [string];
  if (!text) throw new Unusable('it has only pictures');
  return text;
}
