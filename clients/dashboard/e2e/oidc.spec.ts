import { test as base, expect, type Page } from '@playwright/test';
import { act, badges, card } from './fixtures';
import { withProvider } from './provider';
import { Site } from './site';

const test = base.extend<object, { site: Site }>({
  site: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern to learn what a fixture needs
    ({}, provide) => withProvider((settings) => Site.with(provide, { ...settings, UPKEEP_OIDC_ROLE: 'sre=operator' })),
    { scope: 'worker', timeout: 120_000 },
  ],
  // Under another host name than the provider's it is another site, so the cookies' SameSite rules are put to the test.
  baseURL: ({ site }, provide) => provide(site.url.replace('127.0.0.1', 'localhost')),
});

async function signIn(page: Page, email: string, group: string): Promise<void> {
  await page.getByRole('link', { name: 'Sign in with single sign-on' }).click();
  await page.getByLabel('Email').fill(email);
  await page.getByLabel('Group').fill(group);
  await page.getByRole('button', { name: 'Continue' }).click();
}

test('single sign-on leads to the page that was asked for, and names the user in the audit log', async ({ page, context, site }) => {
  await site.apply(
    { target: { name: 'a' } },
    { operation: { name: 'nap', spec: { target: 'a', steps: [{ sleep: { duration: '1h' } }] } } },
  );
  await page.goto('/#/operations/nap');
  await signIn(page, 'ada@example.com', 'sre');
  await expect(page.getByText('oidc:ada@example.com · operator')).toBeVisible();
  await expect(page).toHaveURL('/#/operations/nap');
  expect(await context.cookies()).toMatchObject([{ name: 'upkeep_session', httpOnly: true, sameSite: 'Strict' }]);

  await act(page, 'Pause');
  await expect(badges(page)).toHaveText('Paused');
  await expect(card(page, 'Recent events')).toContainText('Paused by oidc:ada@example.com');

  await page.goto('/');
  await expect(page.getByRole('heading', { name: 'Fleet' })).toBeVisible();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await expect(page.getByLabel('Token')).toBeVisible();
  expect(await context.cookies()).toEqual([]);
});

test('a user with no role is told so, and can go back', async ({ page, context }) => {
  await page.goto('/');
  await signIn(page, 'bo@example.com', 'sales');
  await expect(page.getByRole('main')).toContainText('bo@example.com is in no group that has a role');
  expect(await context.cookies()).toEqual([]);
  await page.getByRole('link', { name: 'Back to the sign-in page' }).click();
  await expect(page.getByLabel('Token')).toBeVisible();
});
