import type { Config, Kernel } from '@threadkeep/kernel';
import type { ModelServer, WireApi } from '../servers/models/types.js';

/**
 * What a way in may lack, if its own API cannot express it.
 * - `edits`: taking turns back. `sideCalls`: calling the conversation's model for something else.
 * - `images`, `documents`, `links`: attaching a PNG, a PDF, or an image by its address.
 * - `cacheMarks`: marking a message for the provider's cache. `providerTools`: tools that the provider runs.
 * - `reasoningContent`: the field in which DeepSeek gives its reasoning, and demands it back.
 */
export type LoopFeature =
  'edits' | 'sideCalls' | 'images' | 'documents' | 'links' | 'cacheMarks' | 'providerTools' | 'reasoningContent';

/** What a person sends. */
export interface LoopMessage {
  text: string;
  /** A PNG, as base64. */
  image?: string;
  /** A PDF, as base64. */
  document?: string;
  /** An image's address, which goes to the provider unfetched. */
  link?: string;
  /** Mark it with Anthropic's `cache_control`. */
  isCacheMarked?: boolean;
}

/** One turn, which the driver plays to its final answer. */
export interface LoopTurn {
  system: string;
  /** The app's tools by name. Each takes any arguments. */
  tools: Record<string, (args: Record<string, unknown>) => string | Promise<string>>;
  /** The turns before it, each with what `send` returned as `steps`. A loop that keeps its own history needs none. */
  earlier: readonly { message: LoopMessage; steps?: unknown }[];
  message: LoopMessage;
  /** How many turns to take back first, for a loop that keeps its own history. `earlier` lacks them already. */
  takesBack: number;
  /** It is no part of the conversation. Make it as an app would, on the same session, and give Threadkeep no flag. */
  isSideCall: boolean;
}

/** What a way in is opened with. After a restart it gets the same again. */
export interface LoopSetup {
  stateDir: string;
  /** The provider, with the one model `test`. */
  server: ModelServer;
  /** For Threadkeep. It names that model `double/test`. */
  config: Config;
  /** The window to tell Threadkeep of. */
  contextWindow: number;
}

/** One open session under a loop. */
export interface Loop {
  /** The suite waits for its housekeeping, and reads what it has stored and counted. */
  kernel: Kernel;
  /** The session's key. */
  key: string;
  /** Resolves with what the person is told, and rejects if the turn fails. Make no retries. */
  send(turn: LoopTurn): Promise<{ text: string; steps?: unknown }>;
  close(): unknown;
}

/** A way in: an adapter with its SDK, a proxy with its client, or any other loop. */
export interface LoopDriver {
  /** The providers' APIs that it can reach, the usual one first. A check that needs another is skipped. */
  apis: readonly WireApi[];
  /** For each feature that it lacks, why. Those checks are skipped. */
  lacks?: Partial<Record<LoopFeature, string>>;
  open(setup: LoopSetup): Loop | Promise<Loop>;
}
