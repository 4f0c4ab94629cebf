import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { failWrite, WRITES } from '../../../support/writes.js';

const { writeSync, readlinkSync } = fs;
/** These work on a full disk. */
const NEEDS_NO_ROOM = ['renameSync', 'rmSync', 'rm', 'truncate', 'open', 'openSync', 'mkdir'];

/** By state directory: asked before each change to a file, it returns an error code to fail it. */
export const disks = new Map();

function intercept(name, original, self, args) {
  const target = self?.fd ?? args[0]?.fd ?? args[0];
  const path = typeof target === 'number' && target >= 0 ? readlinkSync(`/proc/self/fd/${target}`) : String(target);
  const ask = [...disks].find(([root]) => path.startsWith(root))?.[1];
  const code = ask && !(name.startsWith('open') && (args[1] ?? 'r') === 'r') && ask();
  // The product tries a folder's failed sync again from any kernel in its process, which would carry one world's outage into another.
  if (!code || name === 'sync' || (code === 'ENOSPC' && NEEDS_NO_ROOM.includes(name)))
    return original.apply(self, args);

  // A write that fails may have written some of its bytes.
  const data = { appendFile: args[self?.fd ? 0 : 1], writeFileSync: args[1] }[name];
  if (data && typeof target === 'number') writeSync(target, Buffer.from(data).subarray(0, data.length / 2));
  return failWrite(name, args, Object.assign(new Error(`${code}: ${name} ${path}`), { code, syscall: name }));
}

/** Puts `disks` between the product and the file system. Returns the undo. */
export function interceptDisks() {
  const originals = WRITES.flatMap(([owner, names]) => names.map((name) => [owner, name, owner[name]]));
  for (const [owner, name, original] of originals) {
    owner[name] = function (...args) {
      return intercept(name, original, this, args);
    };
  }
  syncBuiltinESMExports();
  return () => {
    for (const [owner, name, original] of originals) owner[name] = original;
    syncBuiltinESMExports();
  };
}
