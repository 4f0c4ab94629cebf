import { type CallPurpose, type Host, isModelError, modelName, type Models, type Usage } from '@threadkeep/sdk';
import { answeredWith, modelSpan, traced } from '@threadkeep/util';

/** The same models, with each call reported as a `modelCalled` event of one session, and traced. */
export function metered(models: Models, host: Pick<Host, 'emit'>, sessionKey: string, purpose: CallPurpose): Models {
  return {
    chain: (agentId, row) => models.chain(agentId, row),
    resolve: (name, row) => models.resolve(name, row),
    configured: (agentId) => models.configured(agentId),
    async complete(request, options) {
      const report = (usage: Usage | undefined): void => {
        if (usage) host.emit({ type: 'modelCalled', sessionKey, purpose, model: modelName(request.model), usage });
      };
      try {
        const response = await traced(
          () => modelSpan(request.model, purpose),
          () => models.complete(request, { ...options, isBackground: purpose !== 'turn' }),
          answeredWith,
        );
        report(response.usage);
        return response;
      } catch (error) {
        if (isModelError(error)) report(error.usage);
        throw error;
      }
    },
  };
}

/** What a call is accounted with. */
export interface Figures {
  tokens: Pick<Usage, 'input' | 'cacheRead' | 'cacheWrite' | 'output'>;
  /** Dollars; absent if unknown. */
  cost?: number;
}

/** A caller's own loop may report anything, and one NaN would spoil every sum after it. */
const amount = (value: number | undefined): number => (value && Number.isFinite(value) && value > 0 ? value : 0);

/** A model without a price reports a cost of zero, so zero counts as unknown. */
export function figuresOf({ input, cacheRead, cacheWrite, output, cost }: Partial<Usage>): Figures {
  return {
    tokens: {
      input: amount(input),
      cacheRead: amount(cacheRead),
      cacheWrite: amount(cacheWrite),
      output: amount(output),
    },
    cost: amount(cost?.total) || undefined,
  };
}
