import type { Host, Route, Snapshot } from '@threadkeep/sdk';
import { branchTo, keptBranch } from '@threadkeep/transcript';
import { isWithin, pause } from '@threadkeep/util';
import type { Subject } from './silent-turn.js';

const DOCUMENT = 'memory-flush/unfinished';
/** How long an erasure gives another gateway to end its flush. */
const PEER_WAIT = { looks: 50, pauseMs: 100 };

/** Where a flush's conversation is stored. It holds none of the text. */
interface Unfinished {
  route: Route;
  transcriptId?: string;
  leafId: string | null;
  sessionId: string;
  compactionCount: number;
  startedAt: number;
  /** It ran with a turn's credentials, which are not stored. */
  hadCredentials?: boolean;
}
type Listed = Record<string, Unfinished>;

/** Names one compaction cycle of one conversation. */
export const cycleOf = ({ row }: Snapshot): string => `${row?.sessionId}/${row?.compactionCount ?? 0}`;

/** The flushes that have started and not ended. After a crash they are run again, though a compaction or a reset has moved on. */
export class UnfinishedFlushes {
  constructor(
    private readonly host: Host,
    private readonly timeoutMs: number,
  ) {}

  /** False if another gateway is running this flush. */
  async begin({ route, session }: Subject): Promise<boolean> {
    const { row, branch, transcriptId } = session;
    const flush: Unfinished = {
      route: { ...route, patch: undefined },
      transcriptId,
      leafId: branch.at(-1)?.id ?? null,
      sessionId: row?.sessionId ?? '',
      compactionCount: row?.compactionCount ?? 0,
      startedAt: this.host.clock.now(),
      hadCredentials: route.models && true,
    };
    const hasPeers = await this.#hasPeers();
    let isOurs = true;
    await this.#change((listed) => {
      isOurs = !(hasPeers && this.#mayBeRunning(listed[cycleOf(session)]));
      return isOurs ? { ...listed, [cycleOf(session)]: flush } : listed;
    });
    return isOurs;
  }

  end(cycle: string): Promise<void> {
    return this.#change(({ [cycle]: _ended, ...others }) => others);
  }

  /** The conversations whose flush was cut short, as they were when it started. */
  async *abandoned(): AsyncGenerator<Subject> {
    const listed = await this.#read();
    const hasPeers = listed.length > 0 && (await this.#hasPeers());
    for (const [cycle, flush] of listed) {
      if (hasPeers && this.#mayBeRunning(flush)) continue;
      const { route, transcriptId, leafId, sessionId, compactionCount } = flush;
      const current = await this.host.read(route.key);
      const branch = keptBranch(
        await branchTo(this.host.use('storage').scan({ key: route.key, transcriptId }), leafId),
      );
      // Under the configured key, a tenant's text would go to the operator's account.
      if (!current.row || branch.length === 0 || flush.hadCredentials) {
        await this.end(cycle);
        continue;
      }
      const row = { ...current.row, sessionId, compactionCount, memoryFlushCompactionCount: undefined };
      yield { route, session: { ...current, transcriptId, branch, row } };
    }
  }

  /** Forgets a key's flushes. Another gateway that runs one has been told of the erasure, and takes it off the list when it has stopped. */
  async erase(key: string): Promise<void> {
    const isOfKey = ([, { route }]: [string, Unfinished]): boolean => route.key === key;
    if (!(await this.#read()).some(isOfKey)) return;
    const isRunning = ([, flush]: [string, Unfinished]): boolean =>
      flush.route.key === key && this.#mayBeRunning(flush);
    const looks = (await this.#hasPeers()) ? PEER_WAIT.looks : 0;
    for (let look = 0; look < looks && (await this.#read()).some(isRunning); look++) await pause(PEER_WAIT.pauseMs);
    await this.#change((listed) => Object.fromEntries(Object.entries(listed).filter((each) => !isOfKey(each))));
  }

  async #read(): Promise<[cycle: string, Unfinished][]> {
    return Object.entries(((await this.host.find('records')?.readDocument(DOCUMENT)) ?? {}) as Listed);
  }

  #mayBeRunning(flush: Unfinished | undefined): boolean {
    return isWithin(this.timeoutMs, flush?.startedAt, this.host.clock);
  }

  async #hasPeers(): Promise<boolean> {
    return Boolean(await this.host.use('storage').otherGateways?.());
  }

  async #change(edit: (listed: Listed) => Listed): Promise<void> {
    await this.host.find('records')?.updateDocument(DOCUMENT, (listed) => edit((listed ?? {}) as Listed));
  }
}
