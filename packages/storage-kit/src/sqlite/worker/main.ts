import { parentPort, workerData } from 'node:worker_threads';
import { IndexFile } from './index-file.js';
import { Operations } from './operations.js';
import { Queries } from './queries.js';

export interface Request {
  method: keyof Operations | keyof Queries;
  args: unknown[];
}

export type Reply = { result: unknown } | { failure: string };

const { path, isIndex } = workerData as { path?: string; isIndex: boolean };
const file = isIndex ? new IndexFile(path) : undefined;
const served = file ? new Operations(file) : new Queries(path);

function perform({ method, args }: Request): Reply {
  try {
    return { result: Reflect.apply(Reflect.get(served, method) as () => unknown, served, args) };
  } catch (error) {
    file?.recover(error);
    return { failure: String(error) };
  }
}

parentPort?.on('message', (request: Request) => parentPort?.postMessage(perform(request)));
