import { traitsOf } from '@threadkeep/formats';
import { type Host, type ModelInfo, modelName, type ProxyReceipt, type Usage } from '@threadkeep/sdk';

/** What a prompt costs, in tokens of plain input. */
export function inputBill({ input, cacheRead, cacheWrite }: Usage, model: ModelInfo): number {
  const { readPrice, writePrice } = traitsOf(model).cache;
  return input + cacheRead * readPrice + cacheWrite * writePrice;
}

/** Adds up the proxy's calls. */
export class ReceiptCounter {
  readonly #usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  #calls = 0;
  #unreportedCalls = 0;
  #tokens = 0;
  #dollars: number | null = 0;
  #difference = 0;

  constructor(
    private readonly host: Host,
    private readonly isObserving: boolean,
  ) {}

  async addCall(usage: Usage, model: ModelInfo): Promise<void> {
    this.#calls++;
    if (usage.totalTokens === 0) {
      this.#unreportedCalls++;
      return;
    }
    for (const kind of ['input', 'cacheRead', 'cacheWrite', 'output'] as const) this.#usage[kind] += usage[kind];
    this.#tokens += inputBill(usage, model) + usage.output * traitsOf(model).outputPrice;
    const models = this.host.use('models');
    // The known price is that of the short cache.
    const dearer =
      traitsOf(model).cache.writePrice / (models.cacheOf?.({ ...model, traits: undefined }).writePrice || 1);
    const dollars = (await models.price?.(modelName(model), { ...usage, cacheWrite: usage.cacheWrite * dearer }))?.cost
      .total;
    this.#dollars = dollars && this.#dollars !== null ? this.#dollars + dollars : null;
  }

  /** @param tokens How much more the other way would have cost. */
  addDifference(tokens: number): void {
    this.#difference += tokens;
  }

  read(): ProxyReceipt {
    const [tokens, dollars] = [this.#tokens, this.#dollars];
    const other = Math.max(0, tokens + this.#difference);
    return {
      isObserving: this.isObserving,
      calls: this.#calls,
      unreportedCalls: this.#unreportedCalls,
      usage: { ...this.#usage },
      billed: { tokens: Math.round(tokens), dollars },
      estimated: { tokens: Math.round(other), dollars: dollars && (dollars * other) / tokens },
    };
  }
}
