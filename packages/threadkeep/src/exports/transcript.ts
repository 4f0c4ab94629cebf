// `threadkeep/transcript`: the helpers for authors of providers and runners, and for users of the engine.
// The rest of @threadkeep/transcript is private to the bundled plugins.
export { nextRequest } from '@threadkeep/conventions';
export {
  type Extension,
  extendConversation,
  isInvented,
  type Stage,
  summarizeInStages,
  summarizeWithModel,
  summaryBody,
} from '@threadkeep/summarize';
export {
  assistantMessage,
  type BudgetSettings,
  budgetFor,
  buildContext,
  type CompactionPlan,
  type CompactionTarget,
  countMessages,
  countOverhead,
  countPrompt,
  history,
  isInterrupted,
  isUserRequest,
  maskFor,
  measureContext,
  outgoingMessages,
  type Prompt,
  planCompaction,
  type Screening,
  safeBoundaries,
  screenMessages,
  summaryMessage,
  type TailSize,
  textOf,
  toModelMessage,
  toolCalls,
} from '@threadkeep/transcript';
export {
  type FailureReport,
  isBlamed,
  type ParsedFailure,
  parseFailure,
  reportIn,
  traitsOf,
} from '@threadkeep/formats';
