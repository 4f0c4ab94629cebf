import fs from 'node:fs';

const sample = await fs.promises.open(import.meta.filename);
/** The functions through which the storage changes files, by the object that has them. */
export const WRITES = [
  [fs, ['openSync', 'writeFileSync', 'renameSync', 'rmSync', 'appendFile', 'fdatasync']],
  [fs.promises, ['open', 'writeFile', 'copyFile', 'mkdir', 'rm', 'truncate']],
  [Object.getPrototypeOf(sample), ['appendFile', 'writev', 'truncate', 'datasync', 'sync']],
];
await sample.close();

/** Fails a call of one of them in its own way: by throwing, through its callback, or by rejecting. */
export function failWrite(name, args, error) {
  if (name.endsWith('Sync')) throw error;
  return typeof args.at(-1) === 'function' ? process.nextTick(args.at(-1), error) : Promise.reject(error);
}
