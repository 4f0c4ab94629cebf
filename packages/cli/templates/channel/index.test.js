import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { channelSuite } from 'threadkeep/testkit';
import plugin from './index.js';

/** The platform's side. Each part that it has turns more checks on. */
function rig(stateDir) {
  let redeliver;
  function person(place = {}) {
    const senderId = randomUUID();
    let heard = '';
    let socket;
    async function write(event) {
      while (!socket?.writable) {
        socket = connect(`${stateDir}/NAME.sock`).setEncoding('utf8');
        socket.on('data', (text) => (heard += text));
        await once(socket, 'connect').catch(() => sleep(20));
      }
      socket.write(`${JSON.stringify(event)}\n`);
    }
    async function say(text, { mention, quote, forward, bot } = {}) {
      const quotes = [quote && { kind: 'reply', text: quote }, forward && { kind: 'forward', text: forward }].filter(
        Boolean,
      );
      const event = { id: randomUUID(), senderId, ...place, text, isMention: mention, isBot: bot, quotes };
      redeliver = () => write(event);
      await write(event);
    }
    return { say, heard: () => heard };
  }
  const group = { id: randomUUID() };
  return {
    plugin,
    person,
    group: () => person({ group }),
    thread: () => ({ inside: person({ group, threadId: 'one' }), outside: person({ group }) }),
    takes: ['quote', 'forward', 'bot'],
    redeliver: () => redeliver(),
  };
}

describe('NAME', { concurrency: true }, () => channelSuite(test, rig));
