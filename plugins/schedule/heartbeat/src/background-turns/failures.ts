import type { InboundMessage, PluginApi } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';

const REPORTED = 'background/reported-failures';

/** By source, the turn whose failure was reported. The next success takes the source off. */
type Reported = Record<string, string | undefined>;

/** What fails again and again, and who hears of it. Undefined for a job that runs once, and for a person's message. */
function sourceOf({ system, schedule, replyTo }: InboundMessage): string | undefined {
  if (!system || !replyTo || (system === 'cron' && schedule === undefined)) return undefined;
  return hashOf(schedule ?? system, replyTo.channel, replyTo.group?.id ?? replyTo.senderId);
}

/** Reports a lasting failure once, also across restarts and gateways. */
export function tapFailures(api: PluginApi): void {
  api.on(
    'filterDelivery',
    async ({ kind }, { id, message }) => {
      const source = kind === 'error' && sourceOf(message);
      if (!source) return undefined;
      const note = (known: unknown): Reported => ({ [source]: id, ...(known as Reported) });
      const reported = await api.find('records')?.updateDocument(REPORTED, note);
      return !reported || reported[source] === id ? undefined : { withheld: 'failure already reported' };
    },
    { order: 'post' },
  );

  api.on('afterTurn', async ({ message }, { status }) => {
    const source = status === 'answered' && sourceOf(message);
    const records = api.find('records');
    if (!source || !((await records?.readDocument(REPORTED)) as Reported | undefined)?.[source]) return;
    await records?.updateDocument(REPORTED, (known): Reported => ({ ...(known as Reported), [source]: undefined }));
  });
}
