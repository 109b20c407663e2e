import { expect } from '@playwright/test';
import type * as library from '@upkeep/client';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { test } from './fixtures';

/** Packs the client and loads what is in the archive. The folder is in the workspace, which has the client's dependency. */
async function loadPacked(folder: string): Promise<typeof library> {
  mkdirSync(folder, { recursive: true });
  execFileSync('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: fileURLToPath(new URL('../../ts', import.meta.url)) });
  execFileSync('tar', ['-xzf', ...readdirSync(folder)], { cwd: folder });
  return (await import(pathToFileURL(join(folder, 'package/dist/index.js')).href)) as typeof library;
}

test('the packed client pages, watches and gives typed errors in Node', async ({ site }, testInfo) => {
  const { createClient, listAll } = await loadPacked(testInfo.outputPath('node_modules'));
  const client = createClient({ baseUrl: site.url, token: site.token });
  const names = ['sdk-1', 'sdk-2', 'sdk-3'];
  const { cursor } = await client.listTargets({});
  for (const name of names) await client.createTarget({ target: { name, labels: { group: 'sdk' } } });

  const listed = await listAll(client.listTargets, { selector: 'group=sdk', pageSize: 2 });
  expect(listed.map(({ name }) => name)).toEqual(names);

  const created: string[] = [];
  for await (const { event } of client.watch({ cursor, kinds: ['Target'] })) {
    if (event?.type === 'Created' && created.push(event.name) === names.length) break;
  }
  expect(created).toEqual(names);

  await expect(client.createTarget({ target: { name: 'sdk-1' } })).rejects.toMatchObject({ code: 'ALREADY_EXISTS' });
  await expect(client.createOperation({ operation: { spec: { target: 'sdk-1' } } })).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    violations: [{ field: expect.stringContaining('spec.steps') }],
  });
});
