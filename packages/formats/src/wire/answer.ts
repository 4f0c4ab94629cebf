import type { Usage } from '@threadkeep/sdk';
import { addsUpCalls, noUsage } from '@threadkeep/transcript';
import type { JsonObject } from '@threadkeep/util';

/** Gathers one response of an API, whole or from its events. */
export interface Gatherer {
  /** The model has said something, so the call can no longer be made again unseen. */
  readonly hasOutput: boolean;
  readonly sawLastEvent: boolean;
  /** The response has an ending. */
  readonly isComplete: boolean;
  /** The model ended it, and not a cap, a filter or a failure. */
  readonly isWhole: boolean;
  readonly saysOllama?: boolean;
  /** The assistant's message. For Responses it is `{ output }`. */
  readonly message: JsonObject;
  /** As the provider wrote it. */
  readonly rawUsage: JsonObject | undefined;
  /** Without its cost. */
  readonly usage: Usage;
  /** The error that a response with status 200 holds. */
  errorIn(chunk: JsonObject): unknown;
  addWhole(body: JsonObject): void;
  /** Returns the event as the caller is to see it, and whether it belongs to the ending. */
  addEvent(chunk: JsonObject, event: string): { shown: string; isEnding: boolean };
}

/** A response that is no answer, and states no error either. */
export class BrokenReply extends Error {
  constructor(
    readonly kind: 'overloaded' | 'unreachable',
    message: string,
  ) {
    super(message);
  }
}

export const countIn = (value: unknown): number => (typeof value === 'number' && value >= 0 ? value : 0);

/** @param counts `prompt` has the cached tokens too. */
export function usageFrom(
  raw: JsonObject | undefined,
  counts: Record<'prompt' | 'cacheRead' | 'cacheWrite' | 'output', unknown>,
): Usage {
  const [cacheRead, cacheWrite, output] = [
    countIn(counts.cacheRead),
    countIn(counts.cacheWrite),
    countIn(counts.output),
  ];
  const input = Math.max(0, countIn(counts.prompt) - cacheRead - cacheWrite);
  const totalTokens = input + cacheRead + cacheWrite + output;
  return {
    ...noUsage(),
    input,
    output,
    cacheRead,
    cacheWrite,
    totalTokens,
    ...(addsUpCalls(raw) && { isCostOnly: true }),
  };
}
