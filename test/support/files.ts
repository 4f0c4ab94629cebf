import { cpSync, chmodSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

/** The folder of files that other programs wrote. Tests that need it are skipped without it. */
export const corpus = process.env.THREADKEEP_CORPUS;

/** A folder that is removed when the test ends. */
export function tempDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'threadkeep-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** A writable copy of the state directory that OpenClaw wrote. */
export function copyOpenClawState() {
  const dir = tempDir();
  cpSync(join(corpus, 'openclaw-2026.5.7/state'), dir, { recursive: true });
  for (const name of readdirSync(dir, { recursive: true })) {
    chmodSync(join(dir, name), statSync(join(dir, name)).isDirectory() ? 0o700 : 0o600);
  }
  return dir;
}

/** The text of each file under a folder, by its path from there. */
export function contentsOf(dir) {
  const files = readdirSync(dir, { recursive: true }).filter((name) => statSync(join(dir, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, readFileSync(join(dir, name), 'utf8')]));
}
