// The parts of the Agents SDK's protocol that the adapter reads.
// They are written out here, so that the adapter needs no version of the SDK installed.

/** A part of a message or of a tool's output. */
export interface Part {
  type: string;
  text?: string;
  refusal?: string;
  transcript?: string | null;
  filename?: string;
  image?: unknown;
  file?: unknown;
  audio?: unknown;
  data?: unknown;
}

/** An item of a history, with the fields that all kinds have between them. */
export interface AgentItem {
  type?: string;
  id?: string;
  role?: string;
  content?: string | Part[];
  callId?: string;
  call_id?: string | null;
  name?: string;
  status?: string;
  arguments?: unknown;
  output?: unknown;
  [field: string]: unknown;
}

export type Items = readonly AgentItem[];

/** The SDK passes one such object to every session method that a run calls. */
export interface RunContext {
  usage?: { requests: number };
}

export interface Request {
  systemInstructions?: string;
  input: string | readonly AgentItem[];
  previousResponseId?: string;
  conversationId?: string;
  /** A prompt that the provider stores, which may have tools of its own. */
  prompt?: unknown;
  modelSettings: { maxTokens?: number; toolChoice?: string; parallelToolCalls?: boolean };
  tools: { type?: string; name: string; description?: string; parameters?: Record<string, unknown> }[];
  handoffs: { toolName: string; toolDescription: string; inputJsonSchema: Record<string, unknown> }[];
  toolsExplicitlyProvided?: boolean;
  outputType: unknown;
  tracing: unknown;
  signal?: AbortSignal;
}

/** A chat completion, a chunk of one, or an event of the Responses API. */
export interface RawEvent {
  type?: string;
  choices?: { delta?: Record<string, unknown>; finish_reason?: string | null }[];
  status?: string;
  response?: { error?: unknown; status?: string };
  item?: { name?: string };
  /** These two are of the AI SDK's models, under the SDK's adapter for them. */
  toolName?: string;
  finishReason?: string | { unified?: string };
}

type Details = Record<string, number>;

export interface Response {
  output: AgentItem[];
  usage?: { requests?: number; inputTokens?: number; outputTokens?: number; inputTokensDetails?: Details | Details[] };
  providerData?: RawEvent;
}

export interface StreamEvent {
  type: string;
  /** Of `response_done`. */
  response?: Response;
  /** Of `model`. */
  event?: RawEvent;
}

export interface Model {
  getResponse(request: Request): Promise<Response>;
  getStreamedResponse(request: Request): AsyncIterable<StreamEvent>;
}
