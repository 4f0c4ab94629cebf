import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { failWrite, WRITES } from '../support/writes.js';

const real = { ...fs };

/**
 * Watches every operation that changes a file under `root`, and keeps track of what a power cut would leave:
 * a file's bytes as of its last sync, and a folder's names as of its own. `before` may throw, to fail one.
 */
export function watchDisk(root, before) {
  const synced = new Map();
  const pins = [];
  const pathOf = (target) =>
    typeof target === 'string' ? target : real.readlinkSync(`/proc/self/fd/${target.fd ?? target}`);
  // An open file keeps its inode number from being used again.
  const pin = (path) => (pins.push(real.openSync(path)), real.statSync(path));
  const listing = (path) => real.readdirSync(path).map((name) => [name, pin(join(path, name))]);
  const contentOf = (path) => (real.statSync(path).isDirectory() ? listing(path) : real.readFileSync(path));
  for (const name of ['', ...real.readdirSync(root, { recursive: true })])
    synced.set(pin(join(root, name)).ino, contentOf(join(root, name)));

  let isInside = false;
  function intercept(name, original, self, args) {
    const path = isInside ? '' : pathOf(self?.fd === undefined ? args[0] : self);
    if (!path.startsWith(root) || (name.startsWith('open') && (args[1] ?? 'r') === 'r'))
      return original.apply(self, args);
    isInside = true;
    try {
      before(`${name} ${path.slice(root.length + 1)}`);
      if (!name.endsWith('sync')) return original.apply(self, args);
      const file = `/proc/self/fd/${self?.fd ?? args[0]}`;
      const [{ ino }, content] = [pin(file), contentOf(file)];
      const done = () => void synced.set(ino, content);
      if (name !== 'fdatasync') return original.apply(self, args).then(done);
      return original(args[0], (error) => args[1](error ?? done()));
    } catch (error) {
      return failWrite(name, args, error);
    } finally {
      isInside = false;
    }
  }

  const originals = WRITES.flatMap(([owner, names]) => names.map((name) => [owner, name, owner[name]]));
  for (const [owner, name, original] of originals) {
    owner[name] = function (...args) {
      return intercept(name, original, this, args);
    };
  }
  syncBuiltinESMExports();

  /** With `keepNames`, the folders are as they are now, and only unsynced bytes are gone. Locks die with their process. */
  function afterPowerCut(keepNames, path = root, stats = real.statSync(root), files = new Map()) {
    if (!stats.isDirectory())
      return path.endsWith('.lock') ? files : files.set(path.slice(root.length + 1), synced.get(stats.ino) ?? '');
    for (const [name, inner] of keepNames ? listing(path) : (synced.get(stats.ino) ?? []))
      afterPowerCut(keepNames, join(path, name), inner, files);
    return files;
  }

  return {
    afterPowerCut,
    stop() {
      for (const [owner, name, original] of originals) owner[name] = original;
      syncBuiltinESMExports();
      for (const descriptor of pins) real.closeSync(descriptor);
    },
  };
}

export function writeTree(root, files) {
  for (const [name, bytes] of files) {
    real.mkdirSync(dirname(join(root, name)), { recursive: true });
    real.writeFileSync(join(root, name), bytes);
  }
  return root;
}
