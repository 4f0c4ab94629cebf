import { hasActiveRun, ownerAddress, replyAddress } from '@threadkeep/conventions';
import { type Host, isThreadkeepError, messageOf, type Origin, type Route } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { hashOf, localTime } from '@threadkeep/util';
import type { HeartbeatApi, Settings } from './settings.js';

const MAX_CHARS = 20_000;
const COMMENT = /<!--[^]*?(?:-->|$)/g;
/** A heading, a list item with no text, a rule or a code fence. */
const SCAFFOLDING = /^(#+(\s.*)?|[-*+]\s*(\[[\sx]?\])?|-{3,}|```[\w-]*|)$/i;

/** Where a heartbeat in this session sends its answer, if anywhere. */
export async function addressOf(host: HeartbeatApi, settings: Settings, key: string): Promise<Origin | undefined> {
  const { target = 'none', to, accountId } = settings;
  if (target === 'none') return undefined;
  const address =
    target === 'owner'
      ? ownerAddress(host, host.config['commands.ownerAllowFrom'])
      : replyAddress(target, to, await host.use('storage').get(key));
  return address && accountId ? { ...address, accountId } : address;
}

/** The session's `HEARTBEAT.md`. It is empty if it asks for nothing, and undefined if there is none to read. */
async function readChecklist(host: Host, route: Route): Promise<string | undefined> {
  const workspace = host.find('workspace');
  if (workspace?.access(route) === 'none') return undefined;
  const text = (await workspace?.readFile?.(route, 'HEARTBEAT.md'))?.replaceAll('\r\n', '\n').replace(COMMENT, '');
  if (text === undefined) return undefined;
  return text.split('\n').every((line) => SCAFFOLDING.test(line.trim())) ? '' : excerpt(text.trim(), MAX_CHARS);
}

const LAST_BEATS = 'heartbeat/last';
/** Gateways' clocks differ a little. A time that is further ahead is from a clock that was wrong. */
const CLOCK_TOLERANCE_MS = 60_000;
const PROMPT =
  'This is a heartbeat, not a message from the user. If HEARTBEAT.md follows, do what it says. If nothing needs the user’s attention, reply with only NO_REPLY.';

/** By the hash of a session key. */
type LastBeats = Record<string, number | undefined>;

/** One agent's heartbeat. It counts from the last one, which the storage keeps for restarts and other gateways. */
export class Heartbeat {
  /** What the storage last said. It is asked again only when this is long enough ago. */
  #last?: number;

  constructor(
    private readonly host: HeartbeatApi,
    private readonly settings: Settings & { every: number },
  ) {}

  async tick(): Promise<void> {
    const { host, settings } = this;
    const now = host.clock.now();
    const isRecent = (last: number): boolean => now < last + settings.every && now > last - CLOCK_TOLERANCE_MS;
    if (this.#last !== undefined && isRecent(this.#last)) return;

    const route = await host.resolve(settings.session, settings.agentId);
    const name = hashOf(route.key);
    const last = ((await host.use('records').readDocument(LAST_BEATS)) as LastBeats | undefined)?.[name];
    this.#last = last;
    if (last !== undefined && isRecent(last)) return;
    if (last !== undefined && last < now) {
      // It stays due, and runs as soon as it may.
      if (!this.#isActive(now) || (await hasActiveRun(host, this.#sessionKey(route)))) return;
      await this.#beat(route, last).catch((error: unknown) => {
        if (!isThreadkeepError(error, 'ID_REUSED')) host.log.error(`A heartbeat did not start: ${messageOf(error)}`);
      });
    }
    await host.use('records').updateDocument(LAST_BEATS, (all): LastBeats => ({ ...(all as LastBeats), [name]: now }));
    this.#last = now;
  }

  #isActive(now: number): boolean {
    if (!this.settings.activeHours) return true;
    const { start, end, timezone } = this.settings.activeHours;
    const zone = timezone === 'user' ? this.host.config['agents.defaults.userTimezone'] : timezone;
    const { time } = localTime(now, zone === 'local' ? undefined : zone);
    return start <= end ? time >= start && time < end : time >= start || time < end;
  }

  #sessionKey({ key }: Route): string {
    return this.settings.isolatedSession ? `${key}:heartbeat` : key;
  }

  async #beat(route: Route, last: number): Promise<void> {
    const { prompt = PROMPT, model, timeoutSeconds, lightContext, isolatedSession } = this.settings;
    const checklist = await readChecklist(this.host, route);
    if (checklist === '') return;
    await this.host.use('inbox').accept({
      // The same on every gateway, and after a crash, so that it runs once.
      id: `heartbeat:${route.key}:${last}`,
      system: 'heartbeat',
      schedule: `heartbeat:${route.key}`,
      text: checklist ? `${prompt}\n\n<file name="HEARTBEAT.md">\n${checklist}\n</file>` : prompt,
      sessionKey: this.#sessionKey(route),
      owner: isolatedSession ? route.ownerOnly : undefined,
      replyTo: await addressOf(this.host, this.settings, route.key),
      model,
      timeoutSeconds: timeoutSeconds || undefined,
      lightContext,
    });
  }
}
