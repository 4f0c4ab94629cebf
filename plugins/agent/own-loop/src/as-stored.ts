// A caller keeps its own copy of what a `beforeStore` tap removed, and sends it again with each call. Its messages
// pass the taps as they come in, so that recognising, storing and the prompt all work on the stored text.
import { asStored, isTapped } from '@threadkeep/conventions';
import type { CallPlan, Host, MessageFormat } from '@threadkeep/sdk';

/** The caller's own list if no tap changes anything, and otherwise its own objects for the unchanged messages. */
export async function nativeAsStored<Native>(
  host: Host,
  key: string,
  format: MessageFormat<Native>,
  messages: readonly Native[],
): Promise<readonly Native[]> {
  if (!isTapped(host, 'beforeStore')) return messages;
  const items = format.read(messages);
  const given = items.map(({ message }) => message);
  const stored = await asStored(host, key, given);
  if (stored === given) return messages;
  const rewritten = items.flatMap(({ native, message }, index) => {
    const changed = stored[index];
    if (!changed || changed === message) return native;
    return format.rewrite?.(native, changed) ?? format.write(changed);
  });
  return format.join?.(rewritten) ?? rewritten;
}

export async function planAsStored<Native>(host: Host, key: string, plan: CallPlan<Native>): Promise<CallPlan<Native>> {
  const { format, view } = plan;
  const messages = await nativeAsStored(host, key, format, plan.messages);
  if (!view) return { ...plan, messages };
  return {
    ...plan,
    messages,
    view: async (...args) => [...(await nativeAsStored(host, key, format, await view(...args)))],
  };
}
