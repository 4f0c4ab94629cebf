import { type FailureOptions, ThreadkeepError } from '@threadkeep/sdk';

/** A failure to start that one plugin causes. The kernel may start without that plugin. */
export class PluginError extends ThreadkeepError {
  constructor(
    readonly plugin: string,
    code: string,
    message: string,
    options?: FailureOptions,
  ) {
    super(code, message, options);
  }
}
