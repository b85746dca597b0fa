/** From the start of navigation to the frame after every selector matches. */
export async function timeToDraw(browser, { url, adminToken }, path, selectors) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
  await context.request.post(`${url}/api/session`, { data: { token: adminToken } });
  const page = await context.newPage();
  await page.addInitScript((wanted) => {
    window.drawn = new Promise((resolve) => {
      const look = () =>
        requestAnimationFrame(
          wanted.every((selector) => document.querySelector(selector)) ? () => resolve(performance.now()) : look,
        );
      look();
    });
  }, selectors);
  await page.goto(`${url}/#/${path}`, { waitUntil: 'commit' });
  const ms = await (await page.waitForFunction(() => window.drawn)).jsonValue();
  const requests = await page.evaluate(() => performance.getEntriesByType('resource').map((entry) => entry.toJSON()));
  await context.close();
  const waits = requests
    .filter(({ name }) => name.includes('/api/'))
    .map((entry) => entry.responseStart - entry.requestStart);
  return { ms, backendMs: waits.reduce((sum, wait) => sum + wait) };
}
