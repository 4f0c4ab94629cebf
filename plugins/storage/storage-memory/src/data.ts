import type { Entry, Lease, SessionRow, TranscriptHeader, TranscriptInfo } from '@threadkeep/sdk';
import type { QueueState } from '@threadkeep/storage-kit';

export interface Transcript {
  header: TranscriptHeader;
  entries: Map<string, Entry>;
  leafId: string | null;
  bytes: number;
  key: string;
  agentId: string;
  modifiedAt: number;
  isArchived?: boolean;
}

/** What outlives a kernel. A transcript's id is its session's id. */
export interface Data {
  rows: Map<string, SessionRow>;
  transcripts: Map<string, Transcript>;
  ended: Map<string, TranscriptInfo[]>;
  logs: Map<string, unknown[]>;
  documents: Map<string, unknown>;
  queue: QueueState;
  holders: Map<string, { lease: Lease; released: Promise<void> }>;
  fence: number;
}

/** Keeps what a file would keep, and shares nothing with the caller. */
export const stored = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value)) as Value;
export const lineBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value)) + 1;

export const transcriptsOf = ({ transcripts }: Data, key: string): [string, Transcript][] =>
  [...transcripts].filter(([, transcript]) => transcript.key === key);
