import type { Host, SessionEvent, TurnOutcome } from '@threadkeep/sdk';
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Clients } from './clients.js';

/** Counts for Prometheus. No label holds a key or any text. */
export interface Metrics {
  registry: Registry;
  turnEnded(outcome: TurnOutcome, seconds: number): void;
  happened(event: SessionEvent): void;
}

/** The process's own figures outlive a reload, and their collectors cannot be stopped. */
const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });

export function createMetrics(host: Host, clients: Clients): Metrics {
  const own = new Registry();
  const named = (
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
    name: `threadkeep_${name}`,
    help,
    labelNames,
    registers: [own],
  });
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      ...named(name, help),
      collect() {
        this.set(read());
      },
    });
  gauge('inbox_depth', 'Accepted messages that are not finished.', () => host.use('inbox').depth());
  gauge('clients', 'Connected WebSocket clients.', () => clients.size);
  const turns = new Counter(named('turns_total', 'Turns that ran the model.', 'status'));
  const durations = new Histogram({
    ...named('turn_seconds', 'How long those turns took.'),
    buckets: [0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300],
  });
  const compactions = new Counter(named('compactions_total', 'Compactions.', 'outcome'));
  const flushes = new Counter(named('memory_flushes_total', 'Memory flushes.', 'status'));
  const withheld = new Counter(named('withheld_total', 'Deliveries that were withheld.'));

  return {
    registry: Registry.merge([own, processRegistry]),
    turnEnded({ status }, seconds) {
      turns.inc({ status });
      durations.observe(seconds);
    },
    happened(event) {
      if (event.type === 'compacted') compactions.inc({ outcome: event.result.degraded ? 'degraded' : 'done' });
      if (event.type === 'compactionFailed') compactions.inc({ outcome: 'failed' });
      if (event.type === 'flushed') flushes.inc({ status: event.status });
      if (event.type === 'withheld') withheld.inc();
    },
  };
}
