import { afterAll, beforeAll, describe } from 'vitest';
import { simulationTest } from '../../sessions/inbox/simulation/suite.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';

describe.skipIf(!postgresBin)('two gateways on PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());

  simulationTest({ atOnce: 4, database: () => server.config().plugins.entries['storage-postgres'].config });
});
