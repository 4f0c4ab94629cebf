// Talks before, while and after the small disk that it is given is full.
import { rmSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createKernel, routing, runner, storageJsonl } from '@threadkeep/library';
import { scriptedModel } from '@threadkeep/testkit';
import { history, textOf } from '@threadkeep/transcript';

const stateDir = process.argv[2];
const boot = () =>
  createKernel({
    plugins: [storageJsonl, routing, scriptedModel(() => 'ok'), runner],
    stateDir,
    log: { level: 'silent' },
  });
const kernel = await boot();
const [errors, acknowledged] = [[], []];

async function talk(name) {
  for (const text of [1, 2, 3].map((number) => `${name}-${number}`)) {
    await kernel
      .handle({ text: text.padEnd(9000) }, { onStored: () => acknowledged.push(text) })
      .catch(({ message }) => errors.push(message));
  }
}

await talk('before');
await writeFile(`${stateDir}/filler`, Buffer.alloc(2 ** 20)).catch(() => {});
await talk('full');
rmSync(`${stateDir}/filler`);
await talk('after');
await kernel.close();

const { branch } = await (await boot()).read('agent:main:main');
console.log(
  JSON.stringify({
    errors,
    acknowledged,
    stored: history(branch).flatMap((message) => (message.role === 'user' ? [textOf(message).trim()] : [])),
  }),
);
