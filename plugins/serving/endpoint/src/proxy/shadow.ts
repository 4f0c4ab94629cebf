// For `--observe`: plays a call again after it has been answered, through a session that sends nothing.
import { traitsOf } from '@threadkeep/formats';
import { PrefixCache, Sources } from '@threadkeep/formats/billing';
import { type Host, type Message, type ModelRequest, ThreadkeepError, type Usage } from '@threadkeep/sdk';
import { countMessages, countPrompt, noUsage, promptTokens } from '@threadkeep/transcript';
import type { Answer } from '../apis/api.js';
import { type Asked, planFor, toNativeAnswer } from '../call.js';
import { inputBill } from './receipt.js';

const noModel = (): Promise<never> => Promise.reject(new ThreadkeepError('NO_MODEL', 'An observer calls no model.'));

/** What one conversation would have been sent. */
export class Shadow {
  readonly #cache = new PrefixCache();
  readonly #sources = new Sources();
  /** What the agent would have fetched again. It would then stay, so it is paid for once. */
  readonly #fetched = new Set<Message>();
  #known = 0;
  /** The provider's tokens for each of ours. */
  #ratio = 1;
  #hasCache = false;
  #summary?: string;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly host: Host) {}

  /** Resolves with how much more the call would have cost, which is mostly less than nothing. */
  play(asked: Asked, answer: Answer): Promise<number> {
    const playing = this.#queue.then(() => this.#play(asked, answer));
    this.#queue = playing.catch(() => {});
    return playing;
  }

  async #play(asked: Asked, answer: Answer): Promise<number> {
    const plan = planFor(this.host, asked);
    const call = await asked.session.begin({ ...plan, complete: noModel });
    // It would have been sent as it was, and says nothing of the conversation's cache or its model's count.
    if (call.isAside) return call.finish({ messages: [], usage: answer.usage }).then(() => 0);
    const { request } = call;
    const real = answer.usage;
    const isSame = call.messages === plan.messages;
    const usage = this.#usageOf(request, real, isSame);
    const native = toNativeAnswer(asked.api, answer);
    await call.finish({ ...native, usage });

    const read = (given: typeof plan.messages): Message[] =>
      plan.format.read(given).flatMap(({ message }) => message ?? []);
    const history = read(plan.messages);
    for (const message of history.slice(this.#known)) this.#sources.add(message);
    this.#known = Math.max(this.#known, history.length);
    if (isSame || real.totalTokens === 0) return 0;
    const more = this.#summaryCost(request) + this.#missCost(request, usage, read(native.messages));
    return inputBill(usage, request.model) + more - inputBill(real, request.model);
  }

  #usageOf(request: ModelRequest, real: Usage, isSame: boolean): Usage {
    const tokenizer = this.host.use('tokenizer');
    const { input, cacheRead } = this.#cache.use(request, tokenizer, this.host.clock.now());
    this.#hasCache ||= real.cacheRead + real.cacheWrite > 0;
    if (isSame && promptTokens(real) > 0) this.#ratio = promptTokens(real) / countPrompt(request, tokenizer);
    if (isSame) return real;
    const [fresh, cached] = [Math.round(input * this.#ratio), Math.round(cacheRead * this.#ratio)];
    const counts = this.#hasCache ? { cacheWrite: fresh, cacheRead: cached } : { input: fresh + cached };
    return { ...noUsage(), ...counts, output: real.output, totalTokens: fresh + cached + real.output };
  }

  #summaryCost({ messages: [first], model }: ModelRequest): number {
    if (first?.role !== 'compactionSummary' || first.summary === this.#summary) return 0;
    this.#summary = first.summary;
    const { cache, outputPrice } = traitsOf(model);
    return first.tokensBefore * cache.readPrice + this.host.use('tokenizer').countMessage(first) * outputPrice;
  }

  /** One more call, for what the answer's tool calls used and the request lacked. */
  #missCost({ messages, model }: ModelRequest, usage: Usage, answer: readonly Message[]): number {
    const step = answer.find((message) => message.role === 'assistant');
    const needed = step ? this.#sources.neededBy(step, [...messages, ...this.#fetched]) : [];
    if (needed.length === 0) return 0;
    for (const message of needed) this.#fetched.add(message);
    const { readPrice, writePrice } = traitsOf(model).cache;
    return promptTokens(usage) * readPrice + countMessages(needed, this.host.use('tokenizer')) * writePrice;
  }
}
