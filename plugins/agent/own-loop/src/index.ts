import { isNamedKey, NAME_FIELD, SCOPE_FIELD, unlistFromScopes } from '@threadkeep/conventions';
import { definePlugin, type Models, parseInput, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, swept, typeOfEvent } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { ADDED_TOOL_FIELD } from './added-tool.js';
import { Erasures } from './erasures.js';
import { createSession } from './session.js';
import { ROW_FIELDS } from './settled.js';
import { SPEAKER_FIELD } from './speakers.js';
import { Trees } from './tree.js';
import { Views } from './views.js';

const LENT = { max: 1000, ttl: 3_600_000 };

const sessionOptions = z.strictObject({ scope: z.string().min(1).optional() });

/** Puts a session under a loop that keeps its own messages: it recognises them, stores them and makes the prompt fit. */
export const ownLoop: Plugin = definePlugin({
  name: 'own-loop',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['models', 'records', 'tokenizer'],
  provides: ['ownLoop'],
  rowFields: { ...ROW_FIELDS, ...SPEAKER_FIELD, ...ADDED_TOOL_FIELD, ...NAME_FIELD, ...SCOPE_FIELD },
  hooks: { endCall: { kind: 'series', failure: 'logged' } },
  setup(api) {
    const parts = {
      host: api,
      trees: new Trees(api),
      erasures: new Erasures(api),
      views: new Views(api),
      lent: swept(new LRUCache<string, Models>(LENT)),
    };
    api.provide('ownLoop', {
      session(name, options = {}) {
        const { scope } = parseInput(sessionOptions, options, 'options');
        return createSession({ ...parts, recallScope: scope }, name);
      },
      modelsOf: (key) => parts.lent.get(key),
    });
    api.on('eraseSession', async ({ route }) => {
      if (!isNamedKey(route.key)) return;
      await parts.erasures.note(await api.read(route.key));
      const records = api.find('records');
      if (records) await unlistFromScopes(records, route.key);
    });
    api.on('event', (event) => {
      if (['removed', 'erased'].includes(typeOfEvent(event))) parts.trees.forget(event.sessionKey);
    });
  },
});
