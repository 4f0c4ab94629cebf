// What the proxy adds before the first byte at about 100,000 tokens, beside CliffCompaction.
import { installCommand, launch } from './peers.js';
import { CLIFF } from './proxies.js';
import { median, round, verdict } from './support.js';

const results = await launch('proxy', { cliff: installCommand(CLIFF, 'cliff') }).next();
for (const [history, times] of Object.entries(results)) {
  const added = (way) => median(times[way]) - median(times.direct);
  const [ours, theirs] = [added('threadkeep'), added('cliff')];
  console.log(`${history}: a plain relay adds ${round(added('relay'))} ms`);
  verdict(`${history}: the proxy adds ${round(ours)} ms; target 10`, ours < 10);
  verdict(`${history}: CliffCompaction adds ${round(theirs)} ms; target twice ours`, ours < theirs / 2);
}
