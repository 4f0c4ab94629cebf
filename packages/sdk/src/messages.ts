/** Plain text in a message. */
export interface TextContent {
  type: 'text';
  text: string;
  textSignature?: string;
  /** Set if the block is a file. The text then only names it. */
  file?: FileInfo;
}

/** What is known of a file. Its bytes are in the caller's own form of the message, and never in the block. */
export interface FileInfo {
  /** A guess at what it takes of a window. The message's `fileTokens` overrides it. Absent in old transcripts. */
  tokens?: number;
  /** Absent for a file that is linked, or that the provider keeps. */
  bytes?: number;
  pages?: number;
  /** Where the provider fetches it, without the link's signature. */
  link?: string;
}

/** Any file but an image with its data. It is a text block too, so that a model that takes no files is told its name. */
export interface FileContent extends TextContent {
  file: FileInfo;
}

/** An image, as base64. */
export interface ImageContent {
  type: 'image';
  data: string;
  mimeType: string;
}

/** A model's reasoning. A signed block goes back to its provider unchanged, or not at all. */
export interface ThinkingContent {
  type: 'thinking';
  thinking: string;
  thinkingSignature?: string;
  /** The provider encrypted the text; the payload is in `thinkingSignature`. */
  redacted?: boolean;
}

/** A model's request to run a tool. */
export interface ToolCall {
  type: 'toolCall';
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  thoughtSignature?: string;
}

/**
 * A tool that the provider ran itself, such as a web search: its call, its result, or both. No message answers it.
 * The result may come in a later response than the call, as when the provider's code calls the app's tools.
 */
export interface ProviderTool {
  type: 'providerTool';
  id: string;
  name: string;
  arguments?: Record<string, unknown>;
  /** Text, or else JSON. */
  result?: string;
}

/** What one model call used. `input` leaves out cached tokens; all zeros means "not reported". */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  totalTokens: number;
  cost: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number };
  /** It says nothing of the context's size, as when it adds up the calls that a provider made for its own tools. */
  isCostOnly?: boolean;
}

/** What a person, or a system event in their place, said. */
export interface UserMessage {
  role: 'user';
  content: string | (TextContent | ImageContent)[];
  timestamp: number;
  /** What its files take of a window together, as learned from a provider's usage. */
  fileTokens?: number;
  /** The inbound message's id. */
  idempotencyKey?: string;
  /** Who wrote it, in a group. Models are told. */
  sender?: { id: string; name?: string };
  /** When it was written, as the user’s clock and calendar show it. Models are told. */
  localTime?: string;
  /** The next message is more of the same, and one answer serves both. */
  continued?: boolean;
  /** Set when no person wrote the message. */
  provenance?: { kind: string; sourceTool?: string; schedule?: string };
}

/** One model response. The tool calls of an `aborted` or `error` response never ran. */
export interface AssistantMessage {
  role: 'assistant';
  content: (TextContent | ThinkingContent | ToolCall | ProviderTool)[];
  api: string;
  provider: string;
  model: string;
  usage: Usage;
  stopReason: 'stop' | 'length' | 'toolUse' | 'error' | 'aborted';
  errorMessage?: string;
  timestamp: number;
}

/** The answer to one tool call. `details` is never shown to a model. */
export interface ToolResultMessage {
  role: 'toolResult';
  toolCallId: string;
  toolName: string;
  content: (TextContent | ImageContent)[];
  /** What its files take of a window together, as learned from a provider's usage. */
  fileTokens?: number;
  details?: unknown;
  isError: boolean;
  timestamp: number;
}

/** Text that a plugin put in the context. With `display: false`, interfaces hide it. */
export interface CustomMessage {
  role: 'custom';
  customType: string;
  content: string | (TextContent | ImageContent)[];
  display: boolean;
  details?: unknown;
  timestamp: number;
}

/** A shell command that the user ran in pi. */
export interface BashExecutionMessage {
  role: 'bashExecution';
  command: string;
  output: string;
  exitCode?: number;
  excludeFromContext?: boolean;
  timestamp: number;
}

/** What happened on a branch that the conversation left. */
export interface BranchSummaryMessage {
  role: 'branchSummary';
  summary: string;
  fromId: string;
  timestamp: number;
}

/** Stands in for everything that compaction took out of the context. */
export interface CompactionSummaryMessage {
  role: 'compactionSummary';
  summary: string;
  tokensBefore: number;
  timestamp: number;
}

/** The three roles that model APIs know. */
export type ModelMessage = UserMessage | AssistantMessage | ToolResultMessage;

/** Any message of a context, in pi's format. */
export type Message =
  ModelMessage | CustomMessage | BashExecutionMessage | BranchSummaryMessage | CompactionSummaryMessage;
