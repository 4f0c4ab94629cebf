import { isThreadkeepError, messageOf } from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';
import type { Target } from '../config/target.js';
import type { ModelsApi } from '../settings.js';
import { askServer, canAsk, loadInOllama, type ServerReport } from './ask.js';

const TIMEOUT_MS = 1500;
/** A local server may be restarted with another window at any time, and one that could not tell may come up. */
const ASK_AGAIN_MS = 30_000;
const ASK_HOSTED_AGAIN_MS = 3_600_000;

interface Inquiry {
  report: ServerReport;
  dueAt: number;
  /** How the last question ended; absent before the first. */
  outcome?: 'answered' | 'failed' | 'timeout';
  asking?: Promise<void>;
}

const isHosted = ({ window, software }: ServerReport): boolean => window !== undefined && !software;

/** Keeps what each model's server says about its window up to date. */
export class Discovery {
  readonly #inquiries = new Map<string, Inquiry>();

  constructor(private readonly api: ModelsApi) {}

  report({ name }: Target): ServerReport {
    return this.#inquiries.get(name)?.report ?? {};
  }

  /** Asks the server if that is due. It never rejects, and waits only for a server that has been quick. */
  async refresh(target: Target): Promise<void> {
    if (target.entry?.contextWindow) return;
    const inquiry = this.#inquiries.get(target.name) ?? { report: {}, dueAt: canAsk(target) ? -Infinity : Infinity };
    this.#inquiries.set(target.name, inquiry);
    if (this.api.clock.now() < inquiry.dueAt) return;
    inquiry.asking ??= this.#ask(target, inquiry).finally(() => (inquiry.asking = undefined));
    if (inquiry.outcome !== 'timeout' && !isHosted(inquiry.report)) await inquiry.asking;
  }

  /** Loads an Ollama model ahead of a call, which would wait for that anyway, to see the window that it gets. */
  async beforeCall(target: Target, signal: AbortSignal | undefined): Promise<void> {
    await this.refresh(target);
    const { report } = this.#inquiries.get(target.name) ?? {};
    if (!report?.isUnloaded) return;
    const deadline = { ms: this.api.options.stallTimeoutMs, what: `Loading ${target.name}`, signal };
    // If the model cannot be loaded, the call will say why.
    await withDeadline(deadline, (limited) => loadInOllama(target, limited)).catch(() => signal?.throwIfAborted());
    this.expire(target);
    await this.refresh(target);
    // One load is enough, also for a model that never shows as loaded, such as one in Ollama's cloud.
    this.report(target).isUnloaded = false;
  }

  /** The server answered a call, so a question that found it down is worth asking again. */
  noteAnswer(target: Target): void {
    if (this.#inquiries.get(target.name)?.outcome === 'failed') this.expire(target);
  }

  /** Makes the next `refresh` ask. */
  expire({ name }: Target): void {
    const inquiry = this.#inquiries.get(name);
    if (inquiry?.outcome) inquiry.dueAt = -Infinity;
  }

  async #ask(target: Target, inquiry: Inquiry): Promise<void> {
    const earlier = inquiry.report;
    try {
      const deadline = { ms: TIMEOUT_MS, what: 'The question' };
      const report = await withDeadline(deadline, (signal) => askServer(target, earlier.software, signal));
      // A model that was unloaded most likely comes back with the window that it had.
      const isSilent = !report.window && !report.software;
      inquiry.report = isSilent ? earlier : { ...report, window: report.window ?? earlier.window };
      inquiry.outcome = 'answered';
    } catch (error) {
      inquiry.outcome = isThreadkeepError(error, 'TIMEOUT') ? 'timeout' : 'failed';
      this.api.log.debug(`Cannot ask for the window of ${target.name}: ${messageOf(error)}`);
    }
    inquiry.dueAt = this.api.clock.now() + (isHosted(inquiry.report) ? ASK_HOSTED_AGAIN_MS : ASK_AGAIN_MS);
  }
}
