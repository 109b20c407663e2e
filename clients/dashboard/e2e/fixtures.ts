import { test as base, expect, type Page } from '@playwright/test';
import { Site } from './site';

/** Tests with the same `siteName` share a site, and each page is signed in as its admin. A page error or a breach of the CSP fails a test. */
export const test = base.extend<object, { site: Site; siteName: string }>({
  siteName: ['shared', { scope: 'worker', option: true }],
  // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern to learn what a fixture needs
  site: [({}, provide) => Site.with(provide), { scope: 'worker', timeout: 120_000 }],
  baseURL: ({ site }, provide) => provide(site.url),
  page: async ({ page, site }, provide) => {
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
    page.on('request', (request) => request.url().startsWith(site.url) || faults.push(`it loaded ${request.url()}`));
    await page.request.post('/auth/login', { data: { token: site.token } });
    await provide(page);
    expect(faults).toEqual([]);
  },
});

export const card = (page: Page, name: string) => page.getByRole('region', { name });

export const badges = (page: Page) => page.locator('.page-head .badge');

/** Chooses an action and confirms it. */
export async function act(page: Page, label: string, reason = ''): Promise<void> {
  await page.getByRole('button', { name: label, exact: true }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('Reason').fill(reason);
  await dialog.getByRole('button', { name: label }).click();
  await expect(dialog).toBeHidden();
}
