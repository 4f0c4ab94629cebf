import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { until } from '../support/kernel.js';

/** The browser's path. The console's tests are skipped without it. */
export const browserPath = process.env.THREADKEEP_CHROMIUM;

/** A host name that the browser takes to loopback, and that no gateway allows. */
export const OTHER_NAME = 'console.test';

export const launch = () =>
  chromium.launch({
    executablePath: browserPath,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      `--host-resolver-rules=MAP ${OTHER_NAME} 127.0.0.1`,
    ],
  });

/** A page that fails its test if it throws, breaks its content policy or asks another origin for anything. */
export async function visit(browser, link, options) {
  const page = await browser.newPage({ viewport: { width: 1180, height: 860 }, ...options });
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => /Content Security/.test(message.text()) && problems.push(message.text()));
  page.on(
    'request',
    (request) => new URL(request.url()).origin === new URL(link).origin || problems.push(request.url()),
  );
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(link);
  return page;
}

export const shows = (locator, text) =>
  until(async () => expect((await locator.allInnerTexts()).join('\n')).toMatch(text));

/** Presses a button, and then the one of the same name in the dialog that it opens. */
export async function confirm(page, name, within = page) {
  await within.getByRole('button', { name, exact: true }).click();
  await page.getByRole('dialog').getByRole('button', { name, exact: true }).click();
}

/** Whether all of an element is in the window, with nothing over it. */
export const isInSight = (locator) =>
  locator.evaluate((element) => {
    const { left, top, bottom, right } = element.getBoundingClientRect();
    const points = [top + 2, bottom - 2].map((y) => element.ownerDocument.elementFromPoint((left + right) / 2, y));
    return points.every((found) => element.contains(found));
  });

const SIZES = [
  ['desktop', { width: 1366, height: 625 }, 'light'],
  ['tablet', { width: 820, height: 1100 }, 'dark'],
  ['phone', { width: 320, height: 720 }, 'light'],
];
const OVERFLOWING = `[...document.querySelectorAll('html, main, .top, .heading, .scrolled, .conversation')]
  .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className || box.tagName)`;
const SERIOUS = `axe.run().then(({ violations }) => violations
  .filter(({ impact }) => ['serious', 'critical'].includes(impact)).map(({ id, nodes }) => id + ': ' + nodes[0].html))`;

/**
 * At three sizes, light and dark, checks that nothing sticks out sideways and that axe finds nothing serious.
 * It saves pictures if THREADKEEP_SCREENSHOTS names a folder.
 */
export async function look(page, name) {
  const size = page.viewportSize();
  if (await page.evaluate('!window.axe'))
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8'));
  for (const [device, viewport, colorScheme] of SIZES) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    expect([name, device, await page.evaluate(SERIOUS), await page.evaluate(OVERFLOWING)]).toEqual([
      name,
      device,
      [],
      [],
    ]);
    if (process.env.THREADKEEP_SCREENSHOTS)
      await page.screenshot({ path: join(process.env.THREADKEEP_SCREENSHOTS, `${name}-${device}.png`) });
  }
  await page.setViewportSize(size);
}
