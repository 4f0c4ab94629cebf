import assert from 'node:assert/strict';
import type { Message } from '@threadkeep/sdk';
import { branchTo, history, textOf } from '@threadkeep/transcript';
import { startModelServer } from '../servers/models/server.js';
import type { ModelServer, WireApi, WireReply, WireRequest } from '../servers/models/types.js';
import { addCheck, collect, type Harness, type Test } from './harness.js';
import { echo, LOOP_CHECKS, type LoopCheck, marksIn, WINDOW } from './loop-checks.js';
import type { Loop, LoopDriver, LoopMessage, LoopSetup, LoopTurn } from './loop-driver.js';

const SYSTEM = 'You are the assistant of a travel agency. Be brief and exact.';
const SECTIONS = ['Decisions', 'Open TODOs', 'Constraints/Rules', 'Pending user asks', 'Exact identifiers'];

const asks = ({ system, messages }: WireRequest, words: string): boolean =>
  system.includes(words) || (messages.at(-1)?.text.includes(words) ?? false);
const isSummary = (request: WireRequest): boolean => asks(request, 'You write the summary');
const isFlush = (request: WireRequest): boolean => asks(request, 'silent memory flush');

/** It repeats every mark that it has read, so a later prompt shows what a summariser was and was not given. */
function summaryOf({ body }: WireRequest): string {
  return SECTIONS.map((name, index) => `## ${name}\n- ${index === 0 ? marksIn(body).join(' ') : 'None'}`).join('\n\n');
}

/** A person's conversation under a loop, with what its provider has received. */
export class Conversation {
  earlier: LoopTurn['earlier'] = [];
  tools: LoopTurn['tools'] = {};
  /** The model's side of the calls that are not housekeeping. */
  answer: (request: WireRequest) => WireReply = echo;
  loop!: Loop;

  constructor(
    private readonly driver: LoopDriver,
    private readonly setup: LoopSetup,
  ) {}

  get server(): ModelServer {
    return this.setup.server;
  }

  /** The requests that were not housekeeping. */
  get calls(): WireRequest[] {
    return this.server.requests.filter((request) => !isSummary(request) && !isFlush(request));
  }

  get summaries(): WireRequest[] {
    return this.server.requests.filter(isSummary);
  }

  async open(): Promise<void> {
    this.loop = await this.driver.open(this.setup);
  }

  async restart(): Promise<void> {
    await this.loop.close();
    await this.open();
  }

  /** Plays a turn, and waits for its housekeeping unless the next call is to race it. */
  async say(message: LoopMessage, { takesBack = 0, waits = true } = {}): Promise<string> {
    const earlier = this.earlier.slice(0, this.earlier.length - takesBack);
    const turn = { system: SYSTEM, tools: this.tools, earlier, message, takesBack, isSideCall: false };
    // An app keeps a message whose turn has failed.
    this.earlier = [...earlier, { message }];
    const { text, steps } = await this.loop.send(turn);
    this.earlier = [...earlier, { message, steps }];
    if (waits) await this.loop.kernel.idle();
    return text;
  }

  async sideCall(turn: Pick<LoopTurn, 'system' | 'message'> & Partial<LoopTurn>): Promise<string> {
    return (await this.loop.send({ tools: {}, earlier: [], takesBack: 0, isSideCall: true, ...turn })).text;
  }

  /** The messages of every branch. */
  async stored(): Promise<Message[]> {
    const entries = await collect(this.loop.kernel.use('storage').scan({ key: this.loop.key }));
    return entries.flatMap((entry) => (entry.type === 'message' ? entry.message : []));
  }

  /** What the user has said, as the session's history shows it. */
  async shown(): Promise<string[]> {
    const { kernel, key } = this.loop;
    const leafId = (await kernel.read(key)).branch.at(-1)?.id ?? '';
    const messages = history(await branchTo(kernel.use('storage').scan({ key }), leafId));
    return messages.filter(({ role }) => role === 'user').map(textOf);
  }

  async compactions(): Promise<number> {
    return Number((await this.loop.kernel.read(this.loop.key)).row?.compactionCount ?? 0);
  }
}

async function play(check: LoopCheck, driver: LoopDriver, api: WireApi, { stateDir, onEnd }: Harness): Promise<void> {
  const server = await startModelServer({
    api,
    contextWindow: WINDOW,
    countTokens: (text) => Math.ceil(text.length / 5),
    ...check.server,
    respond: (request) =>
      isSummary(request) ? summaryOf(request) : isFlush(request) ? 'NO_REPLY' : conversation.answer(request),
  });
  onEnd(() => server.close());
  const contextWindow = check.toldWindow ?? WINDOW;
  const compaction = { qualityGuard: { enabled: false }, ...check.compaction };
  const config = {
    models: { providers: { double: { ...server.providerConfig, models: [{ id: 'test', contextWindow }] } } },
    agents: { defaults: { model: 'double/test', compaction } },
    plugins: { entries: { models: { config: { retries: 0 } } } },
  };
  const conversation: Conversation = new Conversation(driver, { stateDir, server, config, contextWindow });
  await conversation.open();
  onEnd(() => conversation.loop.close());
  await check.run(conversation);
  const { rejections } = server;
  assert.ok(rejections.length <= (check.rejections ?? 0), `The provider rejected requests: ${rejections.join(' | ')}`);
  if (check.isMasked) assert.match(JSON.stringify(server.requests.at(-1)?.body), /Given, but not shown/);
  else assert.ok(await conversation.compactions(), 'The conversation was never compacted.');
}

/**
 * Checks a way in to Threadkeep. It plays conversations across compactions against strict model servers, and judges
 * by what the provider and the person receive, and by what is stored.
 * @example
 * import { test } from 'node:test';
 * loopSuite(test, { apis: ['openai-completions'], open: (setup) => openYourLoop(setup) });
 */
export function loopSuite(test: Test, driver: LoopDriver): void {
  for (const [name, check] of Object.entries(LOOP_CHECKS)) {
    addCheck(test, `the loop ${name}`, async (harness) => {
      const api = driver.apis.find((each) => check.apis?.includes(each) ?? true);
      const lack = check.needs && driver.lacks?.[check.needs];
      return api && !lack ? play(check, driver, api, harness) : (lack ?? `It needs ${check.apis?.join(' or ')}.`);
    });
  }
}
