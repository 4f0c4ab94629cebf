import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { ADDED_TOOL_FIELD } from './added-tool.js';
import { Erasures } from './erasures.js';
import { isNamedKey } from './names.js';
import { createSession } from './session.js';
import { ROW_FIELDS } from './settled.js';
import { SPEAKER_FIELD } from './speakers.js';
import { Trees } from './tree.js';
import { Views } from './views.js';

/** Puts a session under a loop that keeps its own messages: it recognises them, stores them and makes the prompt fit. */
export const ownLoop: Plugin = definePlugin({
  name: 'own-loop',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['models', 'records', 'tokenizer'],
  provides: ['ownLoop'],
  rowFields: { ...ROW_FIELDS, ...SPEAKER_FIELD, ...ADDED_TOOL_FIELD },
  setup(api) {
    const parts = { host: api, trees: new Trees(api), erasures: new Erasures(api), views: new Views(api) };
    api.provide('ownLoop', { session: (name) => createSession(parts, name) });
    api.on('eraseSession', async ({ route }) => {
      if (isNamedKey(route.key)) await parts.erasures.note(await api.read(route.key));
    });
    api.on('event', (event) => {
      if (['removed', 'erased'].includes(typeOfEvent(event))) parts.trees.forget(event.sessionKey);
    });
  },
});
