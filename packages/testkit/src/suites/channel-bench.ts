import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { commands } from '@threadkeep/commands';
import { delivery } from '@threadkeep/delivery';
import { inbox } from '@threadkeep/inbox';
import type { Kernel } from '@threadkeep/kernel';
import { routing } from '@threadkeep/routing';
import { runner } from '@threadkeep/runner';
import { definePlugin, type ModelRequest, type Plugin, type Route, ThreadkeepError } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/storage-memory';
import { textOf } from '@threadkeep/transcript';
import { scriptedModel, type ScriptedReply } from '../scripted-model.js';
import type { ChannelRig, Person } from './channel-rig.js';
import type { Harness } from './harness.js';

const TIMEOUT_MS = 20_000;

export const squeezed = (text: string): string => text.replace(/\s/g, '');

export async function eventually(holds: () => unknown, problem: string | (() => string)): Promise<void> {
  for (const end = Date.now() + TIMEOUT_MS; Date.now() < end; await sleep(10)) if (holds()) return;
  assert.fail(typeof problem === 'string' ? problem : problem());
}

export function hears(person: Person, text: string): Promise<void> {
  return eventually(
    () => squeezed(person.heard()).includes(squeezed(text)),
    () => `Expected "${text.slice(0, 80)}", but heard "${person.heard().slice(0, 200)}".`,
  );
}

/** A gateway with the channel, a model that echoes, and a storage that can fail. */
export class ChannelBench {
  readonly routes: Route[] = [];
  readonly requests: ModelRequest[] = [];
  readonly logs: string[] = [];
  /** What the model answers to a message that ends in a word. To any other it says `re <word>.` */
  readonly answers = new Map<string, () => ScriptedReply | Promise<ScriptedReply>>();
  /** While it is true, no message can be accepted. */
  isStorageDown = false;
  refusedAccepts = 0;
  readonly #storage = memoryStorage();
  #kernel?: Kernel;

  constructor(
    readonly rig: ChannelRig,
    private readonly start: Harness['start'],
  ) {}

  async serve(): Promise<void> {
    const { plugin, config } = this.rig;
    const model = scriptedModel((request) => this.#answer(request));
    const plugins = [this.#storage, routing, commands, delivery, model, runner, inbox, this.#witness(), plugin];
    this.#kernel = await this.start({
      plugins,
      config,
      log: { level: 'debug', write: (line) => this.logs.push(line) },
    });
    await this.#kernel.serve();
  }

  async stop(): Promise<void> {
    await this.#kernel?.close({ cancel: true });
  }

  /** All that the model was shown in its latest request. */
  shown(): string {
    return this.requests.at(-1)?.messages.map(textOf).join('\n') ?? '';
  }

  #answer(request: ModelRequest): ScriptedReply | Promise<ScriptedReply> {
    this.requests.push(request);
    const word = request.messages.map(textOf).at(-1)?.split('\n').at(-1) ?? '';
    return this.answers.get(word.split(' ').at(-1) ?? '')?.() ?? { chunks: ['re ', `${word.slice(-60)}.`] };
  }

  #witness(): Plugin {
    return definePlugin({
      name: 'witness',
      setup: (api) => {
        api.on('beforeTurn', ({ route }) => void this.routes.push(route), { order: 'pre' });
        api.on('routeSession', () => {
          if (!this.isStorageDown) return;
          this.refusedAccepts++;
          throw new ThreadkeepError('STORAGE_FAILED', 'The disk is full.', { retryable: true });
        });
      },
    });
  }
}
