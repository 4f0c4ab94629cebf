import type { Change, Entry, Lease, Rotation, SessionRow, Slots, Storage } from '@threadkeep/sdk';
import type { ManualClock } from '../manual-clock.js';

export const KEY = 'agent:main:main';
export const TIME = '2026-03-01T10:00:00.000Z';

export interface Bench {
  storage: Storage;
  use<Name extends keyof Slots>(this: void, slot: Name): Slots[Name];
  clock: ManualClock;
  commit(this: void, change: Change, key?: string): Promise<SessionRow>;
  /** Runs `work` with the key's lease. */
  leased<Result>(this: void, key: string, work: (lease: Lease) => Promise<Result>): Promise<Result>;
  restart(this: void, acquireTimeoutMs?: number): Promise<Bench>;
}

export type Checks = Record<string, (bench: Bench) => Promise<void>>;

export const start = (sessionId: string): Rotation => ({ sessionId, previous: 'archive' });
export const ids = (items: readonly { id: string }[]): string => items.map(({ id }) => id).join(' ');

export const message = (id: string, parentId: string | null): Entry => ({
  type: 'message',
  id,
  parentId,
  timestamp: TIME,
  message: { role: 'user', content: id, timestamp: 0 },
});
export const compaction = (id: string, parentId: string, firstKeptEntryId: string): Entry => ({
  type: 'compaction',
  id,
  parentId,
  timestamp: TIME,
  summary: id,
  firstKeptEntryId,
  tokensBefore: 1,
});
export const chain = (...names: string[]): Entry[] => names.map((id, index) => message(id, names[index - 1] ?? null));
