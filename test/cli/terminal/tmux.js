import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, vi } from 'vitest';
import { MAIN_JS } from '../../support/cli.js';
import { tempDir } from '../../support/files.js';

export const tmuxPath = process.env.THREADKEEP_TMUX;

/** Runs `threadkeep chat` in a tmux server of its own. The shell around it reports the exit code and the terminal's modes. */
export function openTerminal(stateDir, { columns = 80, rows = 30, env = {}, args = '' } = {}) {
  const dir = tempDir();
  const tmux = (...words) =>
    execFileSync(tmuxPath, ['-u', '-f', '/dev/null', '-S', join(dir, 'socket'), ...words], {
      encoding: 'utf8',
      cwd: stateDir,
      env: { PATH: process.env.PATH, LANG: 'C.UTF-8', HOME: stateDir, THREADKEEP_STATE_DIR: stateDir, ...env },
    });
  writeFileSync(
    join(dir, 'run'),
    `echo earlier output; modes=$(stty -g); trap : INT
    sh -c 'echo $$ > "$0"; exec "$@"' '${dir}/pid' '${process.execPath}' '${MAIN_JS}' chat ${args}
    code=$?; [ "$modes" = "$(stty -g)" ] && echo "exit $code, restored" || echo "exit $code, raw"; exec cat`,
  );
  tmux('new-session', '-d', '-x', `${columns}`, '-y', `${rows}`, 'sh', join(dir, 'run'));
  onTestFinished(() => {
    // The pane's whole process group, and first, so that nothing writes to the folders while they are removed.
    process.kill(-Number(tmux('display', '-p', '#{pane_pid}')), 'SIGKILL');
    tmux('kill-server');
  });
  tmux('set-option', 'remain-on-exit', 'on');
  tmux('pipe-pane', `cat > '${dir}/written'`);

  const screen = (...flags) => tmux('capture-pane', '-p', '-S', '-', ...flags).trimEnd();
  const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 50 });
  /** Keys come slowly enough to be told from a paste. */
  async function press(...keys) {
    for (const key of keys) {
      tmux('send-keys', key);
      await setTimeout(60);
    }
  }
  async function type(text) {
    tmux('send-keys', '-l', text);
    await setTimeout(60);
  }
  const box = () => screen().split(/^─+$/m).at(-2)?.trim();
  return {
    tmux,
    screen,
    press,
    type,
    eventually,
    pid: () => Number(readFileSync(join(dir, 'pid'), 'utf8')),
    /** Every byte that the terminal was sent. */
    written: () => readFileSync(join(dir, 'written'), 'utf8'),
    shows: (text) => eventually(() => expect(screen()).toMatch(text)),
    holds: (text) => eventually(() => expect(box()).toBe(text)),
    idle: () => eventually(() => expect(screen()).not.toMatch(/Ctrl-C (stops|leaves)/)),
    async say(text) {
      await type(text);
      await press('Enter');
      // A busy chat would read this Enter and the next text at once, as it does a paste.
      await eventually(() => expect(box()).toBeFalsy());
    },
    paste(text, { bracketed = true } = {}) {
      writeFileSync(join(dir, 'paste'), text);
      tmux('load-buffer', join(dir, 'paste'));
      tmux('paste-buffer', ...(bracketed ? ['-p'] : []));
    },
  };
}
