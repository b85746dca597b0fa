import type { Browser, BrowserContextOptions } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../support/chromium.js';

export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

/** One Chromium for a test file. A page fails its test on any console error that `expected` does not match, or any request to another site. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  return async (url: string, { expected, ...options }: BrowserContextOptions & { expected?: RegExp } = {}) => {
    const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
    const page = await context.newPage();
    const problems: string[] = [];
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
    page.on(
      'request',
      (request) => new URL(request.url()).origin !== new URL(url).origin && problems.push(request.url()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(problems.filter((problem) => !expected?.test(problem))).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
