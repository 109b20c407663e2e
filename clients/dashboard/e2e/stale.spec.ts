import { expect } from '@playwright/test';
import { badges, card, test } from './fixtures';

const overLimit = { status: 429, json: { code: 8, message: 'too many calls' } };

for (const kind of ['operation', 'rollout'] as const) {
  test(`an old reason to wait is not left standing when the ${kind}'s cannot be read`, async ({ page, site }) => {
    const name = `frozen-${kind}`;
    const steps = [{ sleep: { duration: '1h' } }];
    await site.apply({ target: { name, labels: { name } } }, { freeze: { name, spec: { selector: `name=${name}`, reason: 'incident' } } });
    await site.apply(
      kind === 'operation'
        ? { operation: { name, spec: { target: name, steps } } }
        : { rollout: { name, spec: { targets: [name], template: { steps } } } },
    );
    await page.goto(`/#/${kind}s/${name}`);
    await expect(card(page, 'Why it waits')).toContainText('incident');

    await page.route('**/*:why', (route) => route.fulfill(overLimit));
    await site.api.deleteFreeze({ name });
    await expect(badges(page)).toHaveText('Running');
    await expect(page.getByRole('alert')).toContainText('too many calls');
    await expect(page.getByRole('main')).not.toContainText('incident');
  });
}

test('a target that is Up needs attention if a report on it is bad or has expired', async ({ page, site }) => {
  const name = 'reported';
  await site.apply({ target: { name, labels: { name } } });
  await page.goto(`/#/?selector=name%3D${name}`);
  await site.api.setTargetCondition({ name, type: 'MountAvailable', status: 'False', message: '/data is not mounted', ttl: '1h' });
  await expect(card(page, 'Needs attention')).toContainText('/data is not mounted');
  await site.api.setTargetCondition({ name, type: 'RaidDegraded', status: 'False', ttl: '1s' });
  await expect(card(page, 'Needs attention')).toContainText(/whether degraded reported\s*the last report has expired/);
});
