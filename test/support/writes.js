import fs from 'node:fs';

const sample = await fs.promises.open(import.meta.filename);
/** The functions through which the storage changes files, by the object that has them. */
export const WRITES = [
  [fs, ['writeFileSync', 'renameSync', 'rmSync']],
  [fs.promises, ['open', 'writeFile', 'copyFile', 'mkdir', 'rm']],
  [Object.getPrototypeOf(sample), ['appendFile', 'writev', 'truncate', 'datasync', 'sync']],
];
await sample.close();
