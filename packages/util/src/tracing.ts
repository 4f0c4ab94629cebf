// OpenTelemetry spans, named by its GenAI conventions. No span gets text, an error's message or a session's key.
import type { Context, ContextManager, Span, SpanKind, SpanStatusCode, TracerProvider } from '@opentelemetry/api';
import {
  type AssistantMessage,
  type CallPurpose,
  isModelError,
  isThreadkeepError,
  type ModelInfo,
  type Usage,
  VERSION,
} from '@threadkeep/sdk';

/**
 * Where every copy of the API keeps what the app has registered. A copy of our own would slow each start, and would
 * drop all spans if it were newer than the app's. So only the API's types are imported.
 */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

interface Registered {
  trace?: TracerProvider;
  context?: ContextManager;
}

const registered = (): Registered | undefined => (globalThis as { [REGISTRY]?: Registered })[REGISTRY];

const INTERNAL: SpanKind = 0;
const CLIENT: SpanKind = 2;
const ERROR: SpanStatusCode = 2;

const CONVERSATION = Symbol('the id of the conversation');
const UNTRACED = Symbol('no spans are made');

const contextOf = (values: ReadonlyMap<symbol, unknown>): Context => ({
  getValue: (key) => values.get(key),
  setValue: (key, value) => contextOf(new Map(values).set(key, value)),
  deleteValue: (key) => contextOf(new Map(values).set(key, undefined)),
});

const ROOT = contextOf(new Map());
const activeContext = (): Context => registered()?.context?.active() ?? ROOT;

/** Runs work with some span as the active one. */
export type TraceScope = <Result>(work: () => Result) => Result;

const scopeOf =
  (context: Context): TraceScope =>
  (work) => {
    const manager = registered()?.context;
    return manager ? manager.with(context, work) : work();
  };

/** The scope that is active now, for work that a queue or a stream goes on with. */
export const currentTrace = (): TraceScope => scopeOf(activeContext());

/** For work that belongs to no request, and would inherit the span of whichever one woke it. */
export const outsideTrace: TraceScope = scopeOf(ROOT);

/** For calls that are only simulated. */
export const untraced: TraceScope = scopeOf(ROOT.setValue(UNTRACED, true));

/** Whether the app has registered a tracer provider. */
export const isTracing = (): boolean => registered()?.trace !== undefined && !activeContext().getValue(UNTRACED);

type Attributes = Record<string, string | number | boolean | string[] | undefined>;

/** What is known of a span when it starts. */
export interface SpanStart {
  name: string;
  attributes?: Attributes;
  isRemote?: boolean;
  /** A session's id, which is random. The spans below inherit it. */
  conversationId?: string;
}

/** What is known of it when it ends. */
export interface SpanEnd {
  attributes?: Attributes;
  errorType?: string;
}

function open<Result>(start: SpanStart, work: (span: Span) => Result): Result | undefined {
  const parent = activeContext();
  const id = start.conversationId ?? (parent.getValue(CONVERSATION) as string | undefined);
  const attributes = { ...start.attributes, 'gen_ai.conversation.id': id };
  const options = { kind: start.isRemote ? CLIENT : INTERNAL, attributes };
  const tracer = registered()?.trace?.getTracer('threadkeep', VERSION);
  return tracer?.startActiveSpan(start.name, options, parent.setValue(CONVERSATION, id), work);
}

function close(span: Span, { attributes = {}, errorType }: SpanEnd): void {
  span.setAttributes(attributes);
  if (errorType) span.setAttribute('error.type', errorType).setStatus({ code: ERROR });
  span.end();
}

/** For work that someone else runs. Returns how to end the span. */
export function startSpan(start: SpanStart): (end: SpanEnd) => void {
  const span = open(start, (started) => started);
  return (end) => span && close(span, end);
}

/** Runs `work` in a span. While nothing listens, it only calls `work`. */
export function traced<Result>(
  describe: () => SpanStart,
  work: () => Promise<Result>,
  describeResult: (result: Result) => SpanEnd = () => ({}),
): Promise<Result> {
  if (!isTracing()) return work();
  return open(describe(), async (span) => {
    let end: SpanEnd = {};
    try {
      const result = await work();
      end = describeResult(result);
      return result;
    } catch (error) {
      end = failedWith(error);
      throw error;
    } finally {
      close(span, end);
    }
  }) as Promise<Result>;
}

/** Only the kind of an error is told, since its message may quote the conversation. */
export function failedWith(error: unknown): SpanEnd {
  // A turn's error has the code of a model's failure, without its kind.
  if (isModelError(error) && error.kind)
    return { errorType: error.kind, attributes: error.usage && usageAttributes(error.usage) };
  // A compaction that finds nothing to do has not failed.
  if (isThreadkeepError(error)) return error.code === 'NOTHING_TO_GAIN' ? {} : { errorType: error.code };
  return { errorType: error instanceof Error ? error.name : '_OTHER' };
}

/** The providers that the conventions know under another name. */
const PROVIDER_NAMES = new Map([
  ['amazon-bedrock', 'aws.bedrock'],
  ['azure', 'azure.ai.openai'],
  ['google', 'gcp.gemini'],
  ['google-vertex', 'gcp.vertex_ai'],
  ['mistral', 'mistral_ai'],
  ['xai', 'x_ai'],
]);

/** A call to a model: for embeddings if it has no `purpose`, and else for a chat. */
export function modelSpan({ provider, id }: Pick<ModelInfo, 'provider' | 'id'>, purpose?: CallPurpose): SpanStart {
  const operation = purpose ? 'chat' : 'embeddings';
  // The AI SDK adds the API to the name, as in `openai.responses`.
  const [vendor = provider] = provider.replace('google.vertex', 'google-vertex').split('.');
  const attributes = {
    'gen_ai.operation.name': operation,
    'gen_ai.provider.name': PROVIDER_NAMES.get(vendor) ?? vendor,
    'gen_ai.request.model': id,
    'threadkeep.call.purpose': purpose,
  };
  return { name: `${operation} ${id}`, attributes, isRemote: true };
}

function usageAttributes({ input, cacheRead, cacheWrite, output }: Partial<Usage>): Attributes {
  return {
    // The conventions count cached tokens as input too.
    'gen_ai.usage.input_tokens': (input || 0) + (cacheRead || 0) + (cacheWrite || 0),
    'gen_ai.usage.cache_read.input_tokens': cacheRead || 0,
    'gen_ai.usage.cache_creation.input_tokens': cacheWrite || 0,
    'gen_ai.usage.output_tokens': output || 0,
  };
}

export function answeredWith(answer: { usage?: Partial<Usage>; stopReason?: AssistantMessage['stopReason'] }): SpanEnd {
  const { usage, stopReason } = answer;
  const reasons = stopReason && [stopReason === 'toolUse' ? 'tool_call' : stopReason];
  return { attributes: { ...(usage && usageAttributes(usage)), 'gen_ai.response.finish_reasons': reasons } };
}

export const toolSpan = (name: string, callId: string): SpanStart => ({
  name: `execute_tool ${name}`,
  attributes: { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': name, 'gen_ai.tool.call.id': callId },
});

/** By conversation. A flush that another tap starts finds its compaction here. */
const compactions = new Map<string | undefined, TraceScope>();

/** Runs a compaction, and offers the active span to `underCompaction` meanwhile. */
export function asCompaction<Result>(sessionId: string | undefined, work: () => Promise<Result>): Promise<Result> {
  if (!sessionId || !isTracing()) return work();
  const scope = currentTrace();
  compactions.set(sessionId, scope);
  return work().finally(() => compactions.get(sessionId) === scope && compactions.delete(sessionId));
}

/** The scope of the conversation's compaction if one is under way, and else the active one. */
export const underCompaction = (sessionId: string | undefined): TraceScope =>
  compactions.get(sessionId) ?? currentTrace();
