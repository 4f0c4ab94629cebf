import type {
  Delivery,
  IdentifiedMessage,
  ItemRecord,
  Origin,
  Progress,
  Queue,
  Route,
  StoredItem,
} from '@threadkeep/sdk';

/** A tap that hangs will most likely hang again, and holds up others each time. */
export const MAX_TIMEOUTS = 3;

/** What the queue keeps of an accepted message. The item's token is the id of its turn. */
export interface MessageBody {
  message: IdentifiedMessage;
  /** Absent if routing failed. */
  route?: Route;
  routingError?: string;
  /** How many messages its acceptance cancelled. */
  interrupted?: number;
  addedAt?: number;
}

/** What the queue keeps of a reply, a notice or an error on its way to a channel. */
export interface ReplyBody {
  delivery: Delivery & { to: Origin };
  /** The id of the inbound message that it answers. */
  messageId: string;
  /** It goes to that message's `replyTo`. */
  isAnnouncement?: boolean;
  addedAt: number;
}

/** What the holder of an item has noted about it. */
export interface Notes {
  /** How often a person has brought it back from the dead letters. */
  round?: number;
  failures?: number;
  /** The latest failure; of a dead letter, the reason. */
  error?: string;
  /** How long it has had failures that `retryFor` limits. It is summed from a monotonic clock, so a wrong date ends nothing. */
  failingMs?: number;
  /** It has let later messages go first. */
  wasRequeued?: boolean;
  /** Its sender has been told of the delay. */
  wasTold?: boolean;
  /** The progress of a turn that has left its lane. */
  detached?: Progress;
  /** How many of a reply's pieces the channel has taken. */
  piecesSent?: number;
}

export type MessageItem = StoredItem<MessageBody, Notes>;
export type ReplyItem = StoredItem<ReplyBody, Notes>;

/** A session's messages wait in one lane. Immediate ones have a second, so that they pass a running turn. */
export const laneOf = ({ key, immediate }: Route): string => JSON.stringify([immediate ? 'immediate' : 'turns', key]);

/** Replies wait in the order of their address, whichever sessions they come from. */
export function addressLane({ channel, accountId, group, senderId, threadId }: Origin): string {
  return JSON.stringify(['replies', channel, accountId, group?.id ?? senderId, threadId]);
}

export async function waitingMessages(queue: Queue, sessionKey: string): Promise<MessageItem[]> {
  return (await queue.list({ sessionKey, kind: 'message', state: 'waiting' })) as MessageItem[];
}

/** An erasure leaves nothing of an item but its id. */
export const isErased = (record: ItemRecord | undefined): boolean =>
  record?.outcome === 'dropped' && record.token === undefined;
