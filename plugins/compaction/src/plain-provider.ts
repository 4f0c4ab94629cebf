import type { CompactionProvider } from '@threadkeep/sdk';
import { summarizeWithModel } from '@threadkeep/transcript';

/** The summariser of `default` mode: one call, unless the history is larger than the model's window. */
export const plainProvider: CompactionProvider = {
  id: 'default',
  label: 'One plain summary by the model',
  summarize: (params) => summarizeWithModel(params),
};
