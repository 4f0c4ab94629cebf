import { CUSTOM_ENTRIES, type Entry, type EntryDraft } from '@threadkeep/sdk';

/** Why a turn has no answer, or why a reply was not sent. It is stored for people, and never enters the context. */
export interface Failure {
  code: string;
  message: string;
  /** For a turn: how often it had been brought back from the dead letters. */
  round?: number;
}

/** The entry that records a failure. */
export function failureEntry(failure: Failure): EntryDraft {
  return { type: 'custom', customType: CUSTOM_ENTRIES.failure, data: failure };
}

/** The failure that an entry records, if it does. */
export function failureOf(entry: Entry): Failure | undefined {
  return entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.failure
    ? (entry.data as Failure | undefined)
    : undefined;
}
