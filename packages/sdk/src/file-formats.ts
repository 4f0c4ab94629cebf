import type { Message } from './messages.js';

/** A file that the user named to `eval`, `replay`, `compact` or `sessions show`. */
export interface GivenFile {
  path: string;
  /** Its text, without a byte-order mark. Lines may end in CRLF. */
  text: string;
  /** Tells the user of something that is left out, such as `skip('the role "narrator"', 'line 5')`. */
  skip(this: void, what: string, place: string): void;
}

/**
 * Reads another program's conversations.
 * @example
 * api.registerFileFormat({
 *   id: 'notes',
 *   label: '.notes files',
 *   read: ({ path, text }) => (path.endsWith('.notes') ? [[{ role: 'user', content: text }]] : undefined),
 * });
 */
export interface FileFormat {
  id: string;
  /** Names such files, in the list of the formats that are read. */
  label: string;
  /** The messages of each conversation in the file, or undefined if it is of another format. Throw if it is damaged. */
  read(file: GivenFile): RecordedMessage[][] | undefined | Promise<RecordedMessage[][] | undefined>;
}

/** A message as a file format gives it. Content may be a plain string, and the fields that it lacks are filled in. */
export type RecordedMessage = {
  [Role in Message['role']]: {
    role: Role;
    content?: string | Extract<Message, { content: unknown }>['content'];
  } & Partial<Omit<Extract<Message, { role: Role }>, 'content'>>;
}['user' | 'assistant' | 'toolResult'];
