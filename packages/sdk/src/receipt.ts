import type { Usage } from './messages.js';

/** A bill in tokens of plain input, and in dollars if every model's price is known. */
interface Bill {
  tokens: number;
  dollars: number | null;
}

/** What `proxy.receipt` returns. It covers every call since the proxy started, summaries and repeated reads included. */
export interface ProxyReceipt {
  isObserving: boolean;
  calls: number;
  /** The provider gave no usage for these, so they are in neither bill. */
  unreportedCalls: number;
  /** From the provider's own usage. */
  usage: Pick<Usage, 'input' | 'cacheRead' | 'cacheWrite' | 'output'>;
  billed: Bill;
  /** For the other way: without Threadkeep, or with it if it only observes. */
  estimated: Bill;
}
