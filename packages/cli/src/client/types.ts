import type { Caller } from '@threadkeep/sdk';

/** Calls methods, on a running gateway or on a kernel of our own. */
export interface Client {
  /** The gateway's address, if there is one. */
  url?: string;
  /** `emit` keeps receiving events after the result, until another call gives its own. */
  call<Result>(method: string, params?: object, caller?: Partial<Caller>): Promise<Result>;
  /** Waits for housekeeping that would otherwise end with this process. */
  settle(): Promise<void>;
}
