import type { IdentifiedMessage, Queue } from '@threadkeep/sdk';

/** Accepted messages by id; undefined once finished. */
export type QueueData = Map<string, IdentifiedMessage | undefined>;

/** One process's view of the queue. What is waiting when it is made counts as left by an earlier one. */
export function memoryQueue(data: QueueData): Queue {
  const inherited = [...data.values()].filter((message) => message !== undefined);
  return {
    async put(message) {
      if (data.has(message.id)) return data.get(message.id) ? 'waiting' : 'finished';
      data.set(message.id, JSON.parse(JSON.stringify(message)) as IdentifiedMessage);
      return 'new';
    },
    owns: async () => true,
    async finish(id, options) {
      if (options?.forget) data.delete(id);
      else data.set(id, undefined);
    },
    reclaim: async () => inherited.splice(0),
  };
}
