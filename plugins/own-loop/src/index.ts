import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import { Lessons } from './lessons.js';
import { createSession } from './session.js';
import { Trees } from './tree.js';

/** Puts a session under a loop that keeps its own messages: it recognises them, stores them and makes the prompt fit. */
export const ownLoop: Plugin = definePlugin({
  name: 'own-loop',
  ...BUNDLED,
  requires: ['storage'],
  provides: ['ownLoop'],
  setup(api) {
    const parts = { host: api, trees: new Trees(api), lessons: new Lessons(api.clock) };
    api.provide('ownLoop', { session: (name) => createSession(parts, name) });
    api.on('event', (event) => {
      if (['removed', 'erased'].includes(typeOfEvent(event))) parts.trees.forget(event.sessionKey);
    });
  },
});
