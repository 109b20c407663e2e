import { expect, type Page } from '@playwright/test';
import { card, test } from './fixtures';

async function plan(page: Page, name: string): Promise<void> {
  await page.goto(`/#/new-rollout?selector=${name}`);
  await page.getByLabel('Name').fill(name);
  await page.getByLabel('Action').selectOption('sleep');
  await page.getByLabel('Duration').fill('48h');
  await page.getByRole('button', { name: 'Show the plan' }).click();
  await expect(card(page, 'Plan').getByRole('link', { name: `${name}-1` })).toBeVisible();
}

test('a rollout does not start on a target that its plan did not show', async ({ page, site }) => {
  await site.apply({ target: { name: 'grown-1', labels: { grown: 'yes' } } });
  await plan(page, 'grown');
  await site.apply({ target: { name: 'grown-2', labels: { grown: 'yes' } } });
  await page.getByRole('button', { name: 'Start' }).click();
  await page.getByLabel('Reason').fill('only the one');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('dialog').getByRole('alert')).toContainText('grown-2');
  await expect(site.api.getRollout({ name: 'grown' })).rejects.toMatchObject({ code: 'NOT_FOUND' });
});

test('the dates of a long plan do not overlap', async ({ page, site }) => {
  await site.apply({ target: { name: 'long-1', labels: { long: 'yes' } } });
  await plan(page, 'long');
  const boxes = await page.locator('.ticks span').evaluateAll((ticks) => ticks.map((tick) => tick.getBoundingClientRect()));
  expect(boxes.length).toBeGreaterThan(1);
  expect(boxes.filter(({ left }, index) => left < (boxes[index - 1]?.right ?? 0))).toEqual([]);
});
