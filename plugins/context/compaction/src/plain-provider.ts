import { type CompactionProvider, ThreadkeepError } from '@threadkeep/sdk';
import { summarizeWithModel } from '@threadkeep/summarize';

const LONGEST_REPLY_CHARS = 300;
/** A model that declines, or that goes on chatting. */
const REPLY =
  /\bI(?:['’]m| am) (?:sorry|unable|not able)|\bI (?:can['’]?t|cannot|won['’]t)\b|\b(?:can|may) I (?:help|assist)\b/i;

/** The summariser of `default` mode: one call, unless the history is larger than the model's window. */
export const plainProvider: CompactionProvider = {
  id: 'default',
  label: 'One plain summary by the model',
  summarize: (params) =>
    summarizeWithModel(params, async (stage) => {
      const text = await stage.ask();
      if (text.length > LONGEST_REPLY_CHARS || !REPLY.test(text)) return text;
      throw new ThreadkeepError('SUMMARY_FAILED', 'The model replied instead of summarising.');
    }),
};
