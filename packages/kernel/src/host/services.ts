import { isThreadkeepError, type Logger, messageOf, type StopService, ThreadkeepError } from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';
import type { Instance } from './instance.js';

const TIMEOUT_MS = 30_000;

/** The running services, such as servers and timers, of each plugin. */
export class Services {
  readonly #stops = new Map<Instance, StopService[]>();

  constructor(private readonly log: Logger) {}

  /** Starts those that are not running, in order. */
  async start(instances: readonly Instance[]): Promise<void> {
    for (const instance of instances.filter((each) => !this.#stops.has(each))) {
      const stops: StopService[] = [];
      this.#stops.set(instance, stops);
      const what = `Starting plugin "${instance.plugin.name}"`;
      for (const start of instance.services) {
        const stop = await withDeadline({ ms: TIMEOUT_MS, what }, start).catch((cause: unknown) => {
          throw new ThreadkeepError(
            isThreadkeepError(cause) ? cause.code : 'PLUGIN_FAILED',
            `${what} failed: ${messageOf(cause)}`,
            { cause },
          );
        });
        if (stop) stops.unshift(stop);
      }
    }
  }

  async stop(instances: readonly Instance[], reason: Parameters<StopService>[0]): Promise<void> {
    for (const instance of instances.toReversed()) {
      const what = `Stopping plugin "${instance.plugin.name}"`;
      for (const stop of this.#stops.get(instance) ?? []) {
        await withDeadline({ ms: TIMEOUT_MS, what }, () => stop(reason)).catch((error: unknown) =>
          this.log.error(`${what} failed: ${messageOf(error)}`),
        );
      }
      this.#stops.delete(instance);
    }
  }
}
