import { expect } from '@playwright/test';
import { card, test } from './fixtures';

test('a target that is Up but not known to be well is not green', async ({ page, site }) => {
  const reports = [
    { name: 'sick', type: 'RaidDegraded', status: 'True', ttl: '1h' },
    { name: 'unheard', type: 'RaidDegraded', status: 'False', ttl: '1s' },
    { name: 'unmounted', type: 'MountAvailable', status: 'False', ttl: '1h' },
    { name: 'well', type: 'MountAvailable', status: 'True', ttl: '1h' },
  ];
  await site.apply(...reports.map(({ name }) => ({ target: { name, labels: { group: 'reports' } } })));
  for (const report of reports) await site.api.setTargetCondition(report);

  await page.goto('/#/?selector=group%3Dreports');
  await expect(card(page, 'Map').locator('.cell')).toHaveClass([/warn/, /unsure/, /lacking/, /ok/]);
  const row = card(page, 'Needs attention').getByRole('listitem').filter({ hasText: 'Not known whether degraded' });
  await expect(row.getByRole('link')).toHaveText(['unheard']);
  await page.getByRole('button', { name: '1 not available' }).click();
  await expect(card(page, 'Map').getByRole('link')).toHaveText(['unmounted']);
});
