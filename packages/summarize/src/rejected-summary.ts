import { ThreadkeepError } from '@threadkeep/sdk';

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
