import { isDeepStrictEqual } from 'node:util';
import { MAX_TOOLS } from '@threadkeep/conventions';
import { agentIdOf, type Host, normalizeAgentId, type Route, type Tool, type ToolSource } from '@threadkeep/sdk';
import { inTime, sumOf } from '@threadkeep/util';
import { catalogueOf } from './catalogue.js';
import { toResult } from './results.js';
import type { ServerSettings } from './settings.js';
import { type Listing, Supervisor } from './supervisor.js';

/** One server of the config. */
export interface Definition {
  name: string;
  prefix: string;
  settings: ServerSettings;
  startWaitMs: number;
}

/** A server's tools, and who is offered them. They stay while it is down, so that requests keep their cached prefix. */
export class Server implements ToolSource {
  readonly prefix: string;
  readonly supervisor: Supervisor;
  /** The tools that cannot be offered, each with its reason. */
  leftOut: readonly string[] = [];
  #tools: readonly Tool[] = [];
  #firstStart?: Promise<unknown>;
  #users = 0;

  constructor(
    readonly definition: Definition,
    private readonly host: Pick<Host, 'log' | 'redact' | 'registered'>,
  ) {
    this.prefix = definition.prefix;
    this.supervisor = new Supervisor(definition.name, definition.settings, host, (listing) => this.#take(listing));
  }

  tools(): readonly Tool[] {
    return this.#tools;
  }

  /** Every turn waits for the same promise, so a server that never answers is waited for once. */
  async prepare(route: Route): Promise<void> {
    if (!this.isOfferedTo(route)) return;
    const deadline = { ms: this.definition.startWaitMs, what: 'The start' };
    await (this.#firstStart ??= Promise.allSettled([inTime(deadline, this.supervisor.connect())]));
  }

  /** That the owner speaks is not enough: in a group, the results would be there for the next sender to ask about. */
  isOfferedTo({ key, ownerOnly, confined }: Route): boolean {
    const { offerTo, agents, codex } = this.definition.settings;
    const hasAgent = (ids: readonly string[] | undefined): boolean =>
      ids?.map(normalizeAgentId).includes(agentIdOf(key)) ?? true;
    return (offerTo === 'everyone' || (ownerOnly && !confined)) && hasAgent(agents) && hasAgent(codex?.agents);
  }

  is(definition: Definition): boolean {
    return isDeepStrictEqual(this.definition, definition);
  }

  /** Across a reload, the plugin's old and new instance share an unchanged server. The last to release it stops it. */
  retain(): () => Promise<void> {
    this.#users++;
    return async () => {
      if (--this.#users === 0) await this.supervisor.stop();
    };
  }

  #take(listing: Listing): void {
    const { entries, leftOut } = catalogueOf(listing, this.prefix, this.definition.settings.toolFilter);
    const hasGrown = entries.length > this.#tools.length;
    this.leftOut = leftOut;
    this.#tools = entries.map(({ request, ...spec }) => ({
      ...spec,
      offeredTo: (route) => this.isOfferedTo(route),
      run: async (args, { route, signal }) => {
        if (!this.isOfferedTo(route)) throw new Error(`"${spec.name}" is not offered to this session.`);
        return toResult(await this.supervisor.send(request(args), signal), this.supervisor.redact);
      },
    }));
    if (hasGrown) this.#warnOfExcess();
  }

  #warnOfExcess(): void {
    const { host } = this;
    const sources = [...host.registered('toolSources').values()];
    const count = host.registered('tools').size + sumOf(sources, (source) => source.tools().length);
    if (count <= MAX_TOOLS) return;
    host.log.warn(
      `With MCP server "${this.definition.name}" there are ${count} tools, and a session is offered at most ${MAX_TOOLS}. Choose among them with toolFilter.`,
    );
  }
}
