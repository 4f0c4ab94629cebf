import { figuresOf } from '@threadkeep/conventions';
import type { CallPurpose, Host, SessionEvent, TurnOutcome, Usage } from '@threadkeep/sdk';
import { collectDefaultMetrics, Counter, Gauge, type GaugeConfiguration, Histogram, Registry } from 'prom-client';
import type { Clients } from './clients.js';
import { inboxHealth } from './routes.js';

/** Counts for Prometheus. No label holds a key or any text. */
export interface Metrics {
  contentType: string;
  text(): Promise<string>;
  turnEnded(outcome: TurnOutcome): void;
  happened(event: SessionEvent): void;
}

/** The process's own figures outlive a reload, and their collectors cannot be stopped. */
const processRegistry = new Registry();
collectDefaultMetrics({ register: processRegistry });

export function createMetrics(host: Host, clients: Clients): Metrics {
  const own = new Registry();
  function named(name: string, help: string, ...labelNames: string[]): Omit<GaugeConfiguration<string>, 'collect'> {
    return { name: `threadkeep_${name}`, help, labelNames, registers: [own] };
  }
  const gauges = {
    waiting: new Gauge(named('inbox_depth', 'Accepted messages that have no outcome yet.')),
    undelivered: new Gauge(named('outbox_depth', 'Stored replies that are not sent yet.')),
    dead: new Gauge(named('dead_letters', 'Messages and replies that were given up.')),
    retrying: new Gauge(named('retrying', 'Messages and replies that wait for another try on this gateway.')),
  };
  const storageUp = new Gauge(named('storage_up', 'Whether the storage answers and takes writes.'));
  const connected = new Gauge(named('clients', 'Connected WebSocket clients.'));
  const turns = new Counter(named('turns_total', 'Turns that ran the model.', 'status'));
  const durations = new Histogram({
    ...named('turn_seconds', 'How long those turns took.'),
    buckets: [0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300],
  });
  const compactions = new Counter(named('compactions_total', 'Compactions.', 'outcome'));
  const flushes = new Counter(named('memory_flushes_total', 'Memory flushes.', 'status'));
  const withheld = new Counter(named('withheld_total', 'Deliveries that were withheld.'));
  const calls = new Counter(named('model_calls_total', 'Model calls.', 'purpose'));
  const unpriced = new Counter(named('model_unpriced_calls_total', 'Model calls whose cost is unknown.', 'purpose'));
  const tokens = new Counter(named('model_tokens_total', 'Tokens that those calls used.', 'purpose', 'kind'));
  const dollars = new Counter(named('model_cost_dollars_total', 'The cost of the calls that have a price.', 'purpose'));

  function countCall(purpose: CallPurpose, usage: Usage): void {
    const figures = figuresOf(usage);
    calls.inc({ purpose });
    for (const [kind, count] of Object.entries(figures.tokens)) tokens.inc({ purpose, kind }, count);
    if (figures.cost === undefined) unpriced.inc({ purpose });
    else dollars.inc({ purpose }, figures.cost);
  }

  const registry = Registry.merge([own, processRegistry]);
  return {
    contentType: registry.contentType,
    async text() {
      const health = await inboxHealth(host);
      // While the storage is away, the counts keep their last values.
      if (health) for (const [name, gauge] of Object.entries(gauges)) gauge.set(health[name as keyof typeof gauges]);
      storageUp.set(Number(health?.isStorageFailing === false));
      connected.set(clients.size);
      return registry.metrics();
    },
    turnEnded({ status, durationMs }) {
      turns.inc({ status });
      durations.observe(durationMs / 1000);
    },
    happened(event) {
      if (event.type === 'compacted') compactions.inc({ outcome: event.result.degraded ? 'degraded' : 'done' });
      if (event.type === 'compactionFailed') compactions.inc({ outcome: 'failed' });
      if (event.type === 'flushed') flushes.inc({ status: event.status });
      if (event.type === 'withheld') withheld.inc();
      if (event.type === 'modelCalled') countCall(event.purpose, event.usage);
    },
  };
}
