// What the plugin remembers of a conversation: its figures and pins in the row, and its notes with each summary.
import { type RowField, type Snapshot, type WorkingSetFigures, z } from '@threadkeep/sdk';
import type { Fingerprint, Pin } from './rereads.js';

export const NAME = 'working-set';

export interface RowState extends WorkingSetFigures {
  /** Oldest first. */
  pins: Pin[];
  /** The model's responses since the figures began, up to `billedTo`. */
  steps: number;
  /** The last entry that the bills take in, and the size that the baseline's context had there. */
  billedTo?: string;
  baselineSize: number;
  /** The part of that which its last request left in the cache, and when that was. */
  baselineCached: number;
  calledAt: number;
  /** Whether the provider has ever reported a cache read. */
  hasCache: boolean;
  /** The summary that the bill has taken in. */
  summaryId?: string;
  /** The entries that a tool has shown again in their place, and that have been counted. */
  opened: string[];
}

const count = z.number().default(0);

const print = z.object({ hashes: z.array(z.number()), file: z.number().optional() });

const rowSchema: z.ZodType<RowState> = z.object({
  hidden: count,
  hiddenTokens: count,
  restored: count,
  rereads: count,
  bill: count,
  baselineBill: count,
  pins: z.array(z.object({ id: z.string(), tokens: count, print, until: count, times: count })).default([]),
  steps: count,
  billedTo: z.string().optional(),
  baselineSize: count,
  baselineCached: count,
  calledAt: count,
  hasCache: z.boolean().default(false),
  summaryId: z.string().optional(),
  opened: z.array(z.string()).default([]),
});

export const rowFields: Record<string, RowField> = { workingSet: { schema: rowSchema, lifetime: 'conversation' } };

const FRESH = rowSchema.parse({});

/** A row can be edited by hand, and one that makes no sense starts afresh. */
export const rowStateOf = ({ row }: Snapshot): RowState =>
  (row?.workingSet && rowSchema.safeParse(row.workingSet).data) || FRESH;

/** Something that is quoted after each summary, until a later one with its kind and topic replaces it. */
export interface Note {
  kind:
    | 'rule'
    | 'plan'
    | 'answer'
    | 'change'
    | 'read'
    | 'instructions'
    | 'task'
    | 'request'
    | 'reread'
    | 'call'
    | 'name';
  topic: string;
  /** Absent if the topic says it all, or if there was no room for it. */
  text?: string;
  /** The entry that `text` quotes. */
  from?: string;
  /** It adds to the earlier notes whose topic starts its own, and goes when one of those is replaced. */
  isPartial?: boolean;
}

export interface CarriedState {
  /** Oldest first. */
  notes: Note[];
  /** Of the results that have been summarised. */
  gone: Fingerprint[];
}

export const carriedStateIn = (state: Readonly<Record<string, unknown>>): CarriedState =>
  (state[NAME] as CarriedState | undefined) ?? { notes: [], gone: [] };
