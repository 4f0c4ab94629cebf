import { parentPort, workerData } from 'node:worker_threads';
import { IndexFile } from './index-file.js';
import { Operations } from './operations.js';

export interface Request {
  method: keyof Operations;
  args: unknown[];
}

export type Reply = { result: unknown } | { failure: string };

const file = new IndexFile((workerData as { path?: string }).path);
const operations = new Operations(file);

function perform({ method, args }: Request): Reply {
  try {
    return { result: Reflect.apply(operations[method], operations, args) };
  } catch (error) {
    file.recover(error);
    return { failure: String(error) };
  }
}

parentPort?.on('message', (request: Request) => parentPort?.postMessage(perform(request)));
