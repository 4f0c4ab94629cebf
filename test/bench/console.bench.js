// The console on a 100 MB transcript. Needs THREADKEEP_CHROMIUM and THREADKEEP_CORPUS.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { TOKEN } from '../support/gateway.js';
import { largeTranscript } from './large-transcript.js';
import { median, remoteModel, round, startGateway, timed, verdict } from './support.js';

const executablePath = process.env.THREADKEEP_CHROMIUM;
if (!executablePath) {
  console.log('skipped: set THREADKEEP_CHROMIUM');
  process.exit();
}
const [{ stateDir }, model] = await Promise.all([largeTranscript(100), remoteModel({ contextWindow: 400_000 })]);
writeFileSync(
  join(stateDir, 'threadkeep.json'),
  JSON.stringify({ ...model.config, gateway: { auth: { token: TOKEN } } }),
);
const gateway = await startGateway(stateDir);
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-background-networking', '--disable-component-update'],
});
const page = await browser.newPage({ viewport: { width: 1180, height: 860 } });

const opening = await timed(async () => {
  await page.goto(`${gateway.url.replace('ws', 'http')}/#/session/main?token=${TOKEN}`);
  await page.locator('.item').first().waitFor();
});
const plotting = opening + (await timed(() => page.locator('.plot').waitFor()));
await page.evaluate(
  'window.longest = 0; new PerformanceObserver((list) => list.getEntries().forEach((task) => (longest = Math.max(longest, task.duration)))).observe({ type: "longtask" })',
);
const jumps = [];
for (const number of [3, 90, 17, 64, 41, 8, 77]) {
  const jump = async () => {
    await page.getByLabel('Go to').selectOption({ label: `Compaction ${number}` });
    await page.locator('.picked .markdown', { hasText: `Summary ${number}.` }).waitFor({ state: 'attached' });
  };
  jumps.push(await timed(jump));
  await page.mouse.move(500, 600);
  await page.mouse.wheel(0, 3000);
}
if (process.env.THREADKEEP_SCREENSHOTS)
  await page.screenshot({ path: join(process.env.THREADKEEP_SCREENSHOTS, 'large.png') });
const [elements, longest] = await page.evaluate('[document.querySelectorAll("*").length, longest]');
console.log(
  `first view ${round(opening)} ms; the plot of all of it ${round(plotting)} ms; a jump to a compaction ${round(median(jumps))} ms; longest task in the page ${longest || 'under 50'} ms; ${elements} elements`,
);
verdict(`the first view of 100 MB: ${round(opening)} ms, against a second`, opening < 1000);
await browser.close();
await gateway.stop();
model.close();
