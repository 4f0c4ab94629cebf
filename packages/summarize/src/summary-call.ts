import { isSilent } from '@threadkeep/conventions';
import {
  type ModelInfo,
  modelName,
  type ModelRequest,
  type Models,
  type SummarizeParams,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { isInterrupted, textOf, toolCalls } from '@threadkeep/transcript';

/** What a summary is for, and what it keeps. Each way of asking adds what it is given to read. */
export const SUMMARY_TASK =
  'You write the summary that replaces the older part of a conversation between a user and an AI agent. The agent will carry on with nothing but your summary and the newest messages.';
export const SUMMARY_CONTENT =
  "Keep the user's goals and rules, what was decided and why, what is finished, and what is still open. Write in the language that the user writes in. Leave out passwords and keys. Output the summary and nothing else.";

/** The model answered, but not with a summary. Its code is `SUMMARY_FAILED`. */
export class UnusableSummary extends ThreadkeepError {
  constructor(
    message: string,
    /** The thinking took up the room for the answer. */
    readonly thoughtTooLong: boolean = false,
  ) {
    super('SUMMARY_FAILED', message);
  }
}

/** A summary that failed the quality check each time. */
export class RejectedSummary extends ThreadkeepError {
  constructor(
    message: string,
    /** If the model's last text was about the conversation all the same, the part of it that can be trusted. That may be nothing. */
    readonly draft?: string,
  ) {
    super('SUMMARY_FAILED', message);
  }
}

export function requireModel({ model, models }: SummarizeParams): { model: ModelInfo; models: Models } {
  if (model && models) return { model, models };
  throw new ThreadkeepError('NO_MODEL', 'No model is set for summaries. Set one, or use the "extractive" provider.');
}

export const lengthRule = (tokens: number): string => `Use at most ${Math.floor(tokens * 0.6)} words.`;

/** Answers run over. One that is cut off is useless, so it gets slack. */
export const withSlack = (tokens: number): number => tokens * 2 + 1000;

/** Makes one call, and returns its text if that can be a whole summary. */
export async function callForSummary(models: Models, request: ModelRequest, signal: AbortSignal): Promise<string> {
  const response = await models.complete(request, { signal });
  const from = `The summary from ${modelName(request.model)}`;
  const summary = textOf(response).trim();
  if (response.stopReason === 'length' || isInterrupted(response)) {
    throw new UnusableSummary(
      `${from} was cut off.`,
      response.content.some((block) => block.type === 'thinking'),
    );
  }
  if (toolCalls(response).length > 0) throw new UnusableSummary(`${from} was a tool call.`);
  // Each summary replaces the earlier ones, so accepting an empty one would silently lose them.
  if (!/[\p{L}\p{N}]/u.test(summary) || isSilent(summary)) throw new UnusableSummary(`${from} was empty.`);
  return summary;
}
