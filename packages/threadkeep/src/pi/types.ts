// The parts of pi 1.11's extension API that the adapter uses. They are written out here, so that it imports nothing of pi.
import type { PiMessage } from '@threadkeep/formats/pi';
import type { AssistantMessage, TextContent, ToolSpec } from '@threadkeep/sdk';

export interface Model {
  provider: string;
  id: string;
  api: string;
  contextWindow: number;
  maxTokens?: number;
}

export interface StreamOptions {
  sessionId?: string;
  signal?: AbortSignal;
  reasoning?: string;
  maxTokens?: number;
  [other: string | symbol]: unknown;
}

/** The last is `done`, with the `message`, or `error`. */
export interface StreamEvent {
  type: string;
  message?: AssistantMessage;
  error?: AssistantMessage;
}

export interface Stream extends AsyncIterable<StreamEvent> {
  result(): Promise<AssistantMessage>;
}

export interface Provider {
  streamSimple(model: Model, context: { messages: readonly PiMessage[] }, options?: StreamOptions): Stream;
}

export interface Registry {
  getProvider(id: string): Provider | undefined;
  getRegisteredNativeProvider(id: string): Provider | undefined;
  getRegisteredProviderConfig(id: string): object | undefined;
  registerProvider(provider: Provider | string, config?: object): void;
  unregisterProvider(id: string): void;
}

export interface Context {
  model?: Model;
  modelRegistry: Registry;
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
  hasUI: boolean;
  ui: { notify(message: string, level: 'info' | 'warning' | 'error'): void };
}

interface Tool extends ToolSpec {
  label: string;
  execute(
    callId: string,
    args: Record<string, unknown>,
    signal?: AbortSignal,
  ): Promise<{ content: TextContent[]; details: undefined }>;
}

export interface ExtensionApi {
  on(name: string, handler: (event: { reason?: string }, context: Context) => unknown): void;
  registerTool(tool: Tool): void;
}
