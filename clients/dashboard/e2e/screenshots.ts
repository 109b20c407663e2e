// Photographs every view of a sample fleet, in both themes and at a phone's width, into test-results/screenshots.
import { chromium } from '@playwright/test';
import { launchOptions } from './chromium';
import { addSampleFleet, sampleViews } from './sample';
import { Site, until } from './site';

const screens = {
  light: { colorScheme: 'light', viewport: { width: 1440, height: 900 } },
  dark: { colorScheme: 'dark', viewport: { width: 1440, height: 900 } },
  phone: { colorScheme: 'light', viewport: { width: 375, height: 812 } },
} as const;

await Site.with(async (site) => {
  await addSampleFleet(site);
  await until(
    'the rollout has some history',
    async () => ((await site.api.getRollout({ name: 'kernel-6.12' })).status.counts?.succeeded ?? 0) >= 22,
  );
  const browser = await chromium.launch(launchOptions());
  for (const [screen, options] of Object.entries(screens)) {
    const page = await browser.newPage({ ...options, baseURL: site.url, locale: 'en-GB' });
    await page.request.post('/auth/login', { data: { token: site.token } });
    for (const [view, hash] of Object.entries(await sampleViews(site))) {
      await page.goto(`/?${view}${hash}`);
      await page.locator('.card').first().waitFor();
      await page.waitForTimeout(700);
      await page.screenshot({ path: `test-results/screenshots/${view}-${screen}.png`, fullPage: true });
    }
    await page.close();
  }
  await browser.close();
});
