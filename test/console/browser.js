import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { until } from '../support/kernel.js';

/** The browser's path. The console's tests are skipped without it. */
export const browserPath = process.env.THREADKEEP_CHROMIUM;

export const launch = () =>
  chromium.launch({
    executablePath: browserPath,
    args: ['--disable-background-networking', '--disable-component-update'],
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
  page.on('dialog', (dialog) => dialog.accept());
  onTestFinished(async () => {
    await page.close();
    expect(problems).toEqual([]);
  });
  await page.goto(link);
  return page;
}

export const shows = (locator, text) =>
  until(async () => expect((await locator.allInnerTexts()).join('\n')).toMatch(text));

/** Checks that nothing sticks out sideways, and saves a picture if THREADKEEP_SCREENSHOTS names a folder. */
export async function look(page, name) {
  expect(
    await page.evaluate(
      '[...document.querySelectorAll("html, main, .conversation")].filter((box) => box.scrollWidth > box.clientWidth).length',
    ),
    name,
  ).toBe(0);
  if (process.env.THREADKEEP_SCREENSHOTS)
    await page.screenshot({ path: join(process.env.THREADKEEP_SCREENSHOTS, `${name}.png`) });
}
