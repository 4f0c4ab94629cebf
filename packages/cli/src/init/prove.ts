import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type GlobalFlags,
  loadSetup,
  printError,
  trialKey,
  withIsolatedKernel,
  withScratchDir,
} from '@threadkeep/library/internal';
import { agentIdOf, modelName, parseKey, ThreadkeepError } from '@threadkeep/sdk';

const QUESTION = 'This is a test of the connection. Answer in one short sentence.';

/** What a model answered. */
export interface Proof {
  model: string;
  reply: string;
}

/** Runs one whole turn under the config, in a state directory that is then thrown away. */
export async function prove(flags: GlobalFlags): Promise<Proof> {
  return withIsolatedKernel(await loadSetup(flags), { log: { level: 'silent' } }, async (kernel) => {
    // The default agent's, whatever it is called.
    const { key: sessionKey } = await kernel.resolve(parseKey(trialKey()).rest);
    const [chosen] = await kernel.use('models').chain(agentIdOf(sessionKey));
    const model = modelName(chosen);
    printError(`Trying ${model} with one turn…`);
    // Naming the model rules out its fallbacks. As a guest's turn, it is offered none of the owner's tools.
    const { replies, error } = await kernel.handle({ text: QUESTION, sessionKey, model, owner: false });
    if (error) throw error;
    if (replies.length === 0)
      throw new ThreadkeepError('MODEL_FAILED', `${model} answered with no text. Choose another model.`);
    return { model, reply: replies.join('\n') };
  });
}

/** The same, for a config that is not saved yet. */
export function proveText(text: string): Promise<Proof> {
  return withScratchDir(async (stateDir) => {
    await writeFile(join(stateDir, 'threadkeep.json'), text);
    return prove({ stateDir });
  });
}
