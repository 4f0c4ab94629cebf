import { shapeProblem } from '@threadkeep/conventions';
import { type InboundMessage, type Route, ThreadkeepError } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import type { Generation } from '../host/generation.js';

const MAX_MESSAGE_CHARS = 8_000_000;

function checkMessage(message: InboundMessage): void {
  const problem = shapeProblem(message);
  if (problem) throw new ThreadkeepError('BAD_MESSAGE', `The message is malformed. ${problem}.`);
  const { text, images, quoted = '' } = message;
  const chars = text.length + quoted.length;
  if (!text.trim() && !images?.length) throw new ThreadkeepError('BAD_MESSAGE', 'The message is empty.');
  if (chars > MAX_MESSAGE_CHARS) {
    throw new ThreadkeepError('BAD_MESSAGE', `The message has ${chars} characters; the limit is ${MAX_MESSAGE_CHARS}.`);
  }
}

/** Equal for messages whose order matters, before they are routed. */
function conversationOf({ sessionKey, from }: InboundMessage): string {
  return JSON.stringify([sessionKey, from?.channel, from?.group?.id ?? from?.senderId]);
}

/** Checks and routes messages, for direct turns and the pipeline alike. */
export class Admission {
  readonly #conversations = new Lanes();

  constructor(private readonly generation: () => Generation) {}

  async route(message: InboundMessage): Promise<Route> {
    const blank: Route = { key: '', chatType: 'direct', owner: false, main: false, ownerOnly: false };
    const route = await this.generation().call('routeSession', blank, message);
    if (route.key) return route;
    throw new ThreadkeepError('NO_ROUTE', 'No plugin gave the message a session key. Add one that taps routeSession.');
  }

  /** Routing takes time, so one conversation's messages are routed and placed one at a time, and keep their order. */
  async admit<Result>(message: InboundMessage, place: (route: Route) => Promise<Result>): Promise<Result> {
    checkMessage(message);
    return this.#conversations.run(conversationOf(message), async () => place(await this.route(message)));
  }
}
