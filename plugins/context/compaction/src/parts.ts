import type { Host } from '@threadkeep/sdk';
import type { Compactions } from './compactions.js';
import type { Gauge } from './gauge.js';
import type { LastRequests } from './last-requests.js';
import type { Settings } from './settings.js';

/** What the triggers of compaction work with. */
export interface Parts {
  host: Host;
  settings: Settings;
  gauge: Gauge;
  compactions: Compactions;
  lastRequests: LastRequests;
}
