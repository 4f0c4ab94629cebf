import { ThreadkeepError } from '@threadkeep/sdk';

/** A summary that failed the quality check each time. */
export class RejectedSummary extends ThreadkeepError {
  constructor(
    message: string,
    /** The model's last text, if it is about the conversation all the same. */
    readonly draft?: string,
  ) {
    super('SUMMARY_FAILED', message);
  }
}
