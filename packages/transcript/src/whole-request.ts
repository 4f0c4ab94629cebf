import { CUSTOM_MESSAGES, type Entry } from '@threadkeep/sdk';

/**
 * The entries that hold what a turn was asked: its message, the earlier parts of the same burst, and their quotes.
 * Each part has a turn of its own, and in a group other people's messages may come between them.
 */
export async function wholeRequest(entries: Iterable<Entry> | AsyncIterable<Entry>, turnId: string): Promise<Entry[]> {
  const partsBySender = new Map<string, Entry[]>();
  let quote: Entry | undefined;
  for await (const entry of entries) {
    if (entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.quoted) quote = entry;
    if (entry.type !== 'message' || entry.message.role !== 'user') continue;
    const { sender, provenance, continued } = entry.message;
    const speaker = JSON.stringify([sender?.id, provenance?.kind]);
    const parts = partsBySender.get(speaker) ?? [];
    if (quote && quote.turnId === entry.turnId) parts.push(quote);
    parts.push(entry);
    if (entry.turnId === turnId) return parts;
    if (continued) partsBySender.set(speaker, parts);
    else partsBySender.delete(speaker);
  }
  return [];
}
