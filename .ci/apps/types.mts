// What the installed declarations must refuse, and what a plugin may add to them.
import { createKernel, openThreadkeep } from 'threadkeep';
import { definePlugin, z } from 'threadkeep/sdk';
import { scriptedModel } from 'threadkeep/testkit';
import { textOf } from 'threadkeep/transcript';

declare module 'threadkeep/sdk' {
  interface Slots {
    counter: { next(): number };
  }
}

const plugin = definePlugin({
  name: 'typed',
  options: z.object({ sides: z.number() }),
  setup(api) {
    api.options.sides satisfies number;
    // @ts-expect-error The options follow their schema.
    api.options.sides satisfies string;
    // @ts-expect-error There is no such hook.
    api.on('beforeTern', () => {});
  },
});

const kernel = await createKernel({ plugins: [plugin, scriptedModel([])] });
kernel.use('counter').next() satisfies number;
// @ts-expect-error A message has `text`.
await kernel.handle({ body: 'Hi' });
// @ts-expect-error The option is `stateDir`.
await openThreadkeep({ folder: './state' });
// @ts-expect-error It takes a message.
textOf('Hi');
