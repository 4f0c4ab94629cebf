/** Which conversation is shown, as the gateway's methods name it. Without `sessionId` it is the current one. */
export interface Shown {
  key: string;
  sessionId?: string;
}

/** The item that the address points at: an entry's id, or a number. Undefined is the end. */
export type Target = string | number | undefined;
