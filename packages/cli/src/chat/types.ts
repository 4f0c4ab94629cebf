import type { Client } from '../client/client.js';

/** A chat whose session and model have been checked. */
export interface Chat {
  client: Client;
  /** The session as the flags name it. */
  address: { agentId?: string; sessionKey?: string };
  sessionKey: string;
  /** The model in force at the start. */
  model?: string;
  /** What `--model` names. It holds until `/model` chooses another. */
  chosenModel?: string;
  interrupt: AbortSignal;
}
