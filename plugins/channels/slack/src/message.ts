/** The parts that we read of a file in a message. */
export interface SlackFile {
  name?: string | null;
  title?: string | null;
  mimetype?: string;
  subtype?: string;
  size?: number;
  is_external?: boolean;
  url_private?: string;
}

/** What Slack calls an attachment: a forwarded message, a preview, a table or an app's card. */
export interface Card {
  is_share?: boolean;
  is_msg_unfurl?: boolean;
  author_name?: string;
  service_name?: string;
  pretext?: string;
  title?: string;
  text?: string;
  fallback?: string;
  fields?: { title?: string; value?: string }[];
  blocks?: { type: string }[];
  message_blocks?: { message?: { blocks?: unknown[] } }[];
  files?: SlackFile[];
}

/** A message, in an event or in a thread's history. */
export interface SlackMessage {
  ts: string;
  subtype?: string;
  user?: string;
  bot_id?: string;
  username?: string;
  text?: string;
  thread_ts?: string;
  reply_users?: string[];
  /** The `ts` of the last reply in its thread. */
  latest_reply?: string;
  parent_user_id?: string;
  edited?: object;
  blocks?: { type: string }[];
  files?: SlackFile[];
  attachments?: Card[];
}

/** An event of the type `message` or `app_mention`. */
export interface MessageEvent extends SlackMessage {
  type: string;
  channel: string;
  /** An `app_mention` has none. */
  channel_type?: string;
}

/** A `ts` as a whole number of microseconds. */
export const microsOf = (ts: string): string => ts.replace('.', '');

export const tsOf = (micros: string): string => `${micros.slice(0, -6) || '0'}.${micros.slice(-6).padStart(6, '0')}`;

export const isBefore = (ts: string, other: string): boolean => Number(ts) < Number(other);
