import type { CustomMessage, Message } from './messages.js';

/** The first line of a transcript. */
export interface TranscriptHeader {
  type: 'session';
  version?: number;
  id: string;
  timestamp: string;
  cwd: string;
  parentSession?: string;
  /** Whose transcript it is, so that a lost row can be rebuilt. Other programs leave it out. */
  sessionKey?: string;
}

/** Where an entry sits in the transcript's tree. */
export interface EntryLink {
  id: string;
  parentId: string | null;
  /** ISO 8601. */
  timestamp: string;
  /** The turn that wrote it, for a message with an id. A turn that is taken up again finds its own entries by this. */
  turnId?: string;
  /** The last entry that this one was made from. A rewind that keeps that entry keeps this one too. */
  dependsOn?: string;
}

/**
 * An entry before the session links it into the tree. Transcripts may hold further types,
 * which are kept and never enter the context.
 */
export type EntryBody =
  | { type: 'message'; message: Message }
  | {
      type: 'custom_message';
      customType: string;
      content: CustomMessage['content'];
      display: boolean;
      details?: unknown;
    }
  | { type: 'custom'; customType: string; data?: unknown }
  | {
      type: 'compaction';
      summary: string;
      /** The compaction's own id when nothing before it is kept. */
      firstKeptEntryId: string;
      tokensBefore: number;
      details?: Record<string, unknown>;
      fromHook?: boolean;
    }
  | { type: 'branch_summary'; summary: string; fromId: string; details?: unknown }
  /** OpenClaw's. The context starts anew here, with the dialogue from `firstKeptEntryId` on and no summary. */
  | { type: 'reset'; reason?: string; firstKeptEntryId?: string }
  /** OpenClaw's. The branch goes on from `targetId`, whatever `parentId` says. */
  | { type: 'leaf'; targetId: string | null }
  /** pi's. It takes a message out of the context, or gives it other content there. */
  | { type: 'context_edit'; targetId: string; replacement: { content: CustomMessage['content'] } | null }
  | { type: 'model_change'; provider: string; modelId: string }
  | { type: 'thinking_level_change'; thinkingLevel: string }
  | { type: 'label'; targetId: string; label?: string }
  | { type: 'session_info'; name?: string };

/** One line of a transcript, in pi's format version 3. Never changed once written. */
export type Entry = EntryBody & EntryLink;

/** The entries of one type. */
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

/** An entry to append. By default it gets a new id and becomes the child of the leaf. */
export type EntryDraft = EntryBody & Partial<EntryLink>;

/**
 * Entries on the path to the leaf, oldest first. It reaches back at least to the latest
 * compaction's first kept entry, so it is all that a context needs.
 */
export type Branch = readonly Entry[];
