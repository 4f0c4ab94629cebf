// Every `customType` that Threadkeep writes into a transcript. They are stored, so a value never changes.

/** The types of `custom` entries: records that are never shown to a model. */
export const CUSTOM_ENTRIES = {
  /** What an app keeps about its messages, and no model sees. */
  annotations: 'threadkeep.annotations',
  /** Why a turn has no answer, or why a reply was not sent. */
  failure: 'threadkeep.failure',
  /** What the files of earlier messages take of a window, as learned from usage. */
  fileSizes: 'threadkeep.fileSizes',
  /** Takes the place of a background turn that had nothing to say. */
  idle: 'threadkeep.idle',
  /** An event for the console's timeline, such as a memory flush. */
  mark: 'threadkeep.mark',
  /** A summary that was written early, and waits for the threshold. */
  preparedSummary: 'threadkeep.preparedSummary',
  /** What a `prepareContext` tap left of the messages that it changed. */
  removals: 'threadkeep.removals',
  /** Moves the leaf back to this entry's parent. */
  rewind: 'threadkeep.rewind',
  /** A side call of a caller that sends only new messages, in case it turns out to be the conversation's. */
  sideCall: 'threadkeep.sideCall',
  /** Changes how earlier entries are shown to a model. */
  trim: 'threadkeep.trim',
  /** Stands for a line of the file that could not be read. */
  unreadable: 'threadkeep.unreadable',
} as const;

/**
 * The types of `custom_message` entries: text that a model is shown besides the dialogue.
 * @example
 * const isQuote = entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.quoted;
 */
export const CUSTOM_MESSAGES = {
  /** What a background task sent to this chat. */
  announced: 'threadkeep.announced',
  /** Takes back an `unsent` notice. */
  delivered: 'threadkeep.delivered',
  /** Says that a request which a summary may hold was given up. */
  givenUp: 'threadkeep.givenUp',
  /** A system message in the middle of a caller's history. */
  instructions: 'threadkeep.instructions',
  /** The recent daily notes. */
  notes: 'threadkeep.notes',
  /** A system event that waited for the next turn. */
  notice: 'threadkeep.notice',
  /** Says that a webhook's text is not the owner's. */
  outside: 'threadkeep.outside',
  /** What a group said without addressing the agent. */
  overheard: 'threadkeep.overheard',
  /** What a sender replies to, forwards or attaches. */
  quoted: 'threadkeep.quoted',
  /** A reminder that was sent. */
  reminder: 'threadkeep.reminder',
  /** Stands for a message that a tap removed. */
  removed: 'threadkeep.removed',
  /** A request that is shown again, for a later try at its answer. */
  repeat: 'threadkeep.repeat',
  /** Says that a reply did not reach the person. */
  unsent: 'threadkeep.unsent',
} as const;
