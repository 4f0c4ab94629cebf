import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { playSeeds, simulationTest } from './simulation/suite.js';

simulationTest({ atOnce: 4 });

/** Each takes one guarantee away from under the pipeline, at the storage's `commit` or the queue's `add` and `update`. */
const BREAKS = {
  'entries do not name their turn': {
    commit: (write, lease, change) =>
      write(lease, {
        ...change,
        append: JSON.parse(
          JSON.stringify(change.append, (field, value) =>
            ['turnId', 'idempotencyKey'].includes(field) ? undefined : value,
          ),
        ),
      }),
  },
  'steps are not recorded': {
    commit: (write, lease, change) => write(lease, { ...change, patch: { ...change.patch, lastTurn: null } }),
  },
  'a reply is not recognised when it is offered again': {
    add: (write, item, how) => write(item.kind === 'reply' ? { ...item, id: randomUUID() } : item, how),
  },
  'a reply that cannot be queued is forgotten': {
    add: (write, item, how) => write(item, how).catch((error) => (item.kind === 'reply' ? {} : Promise.reject(error))),
  },
  'replies have no order': {
    add: (write, item, how) => write(item.kind === 'reply' ? { ...item, lane: item.id } : item, how),
  },
  'messages have no order': {
    add: (write, item, how) => write(item.kind === 'message' ? { ...item, lane: item.id } : item, how),
  },
  'sent pieces are not recorded': { update: (write, id, change) => write(id, { ...change, notes: undefined }) },
  'an outage of the model is final': { modelFailure: 'auth' },
};

// PIPELINE_BREAKS=1 runs these.
test.runIf(process.env.PIPELINE_BREAKS).each(Object.entries(BREAKS))(
  'the simulation notices when %s',
  { timeout: 600_000 },
  async (name, sabotage) => {
    const { violations, messages } = await playSeeds({ seeds: 60, atOnce: 4, sabotage, enough: 1 });
    console.log(`${name}: within ${messages} messages. ${violations[0]}`);
    expect(violations[0]).toMatch(/\[(answered|outcome|sent-once|effect-once)\]/);
  },
);
