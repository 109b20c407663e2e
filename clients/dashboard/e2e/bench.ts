// Measures the fleet view of a large fleet on the real server. It needs a quiet machine.
import { chromium, type Browser, type Page } from '@playwright/test';
import { readdirSync, readFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { launchOptions } from './chromium';
import { Site } from './site';

const targetCount = Number(process.env.TARGETS ?? 5000);
const rackSize = 40;
const rounds = 9;

function report(what: string, samples: number[]): void {
  const sorted = samples.toSorted((a, b) => a - b).map(Math.round);
  console.log(`${what}: median ${sorted[sorted.length >> 1] ?? NaN} ms, worst ${sorted.at(-1) ?? NaN} ms, of ${sorted.length}`);
}

function bundleBytes(): number {
  const entries = readdirSync(fileURLToPath(new URL('../dist', import.meta.url)), { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .reduce((sum, file) => sum + gzipSync(readFileSync(join(file.parentPath, file.name))).length, 0);
}

/** Waits until the page has painted so many of something, and is idle again. */
async function painted(page: Page, selector: string, count: number): Promise<void> {
  await page.waitForFunction((wanted) => document.querySelectorAll(wanted.selector).length === wanted.count, { selector, count });
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
}

/** Opens the fleet view in a new profile, so with an empty cache. */
async function open(browser: Browser, site: Site): Promise<[Page, number]> {
  const page = await browser.newPage({ baseURL: site.url, viewport: { width: 1440, height: 900 } });
  await page.request.post('/auth/login', { data: { token: site.token } });
  // A new profile keeps Chromium busy for a while, which is no part of the page's time.
  await page.goto('/healthz');
  await page.waitForTimeout(2000);
  const began = performance.now();
  await page.goto('/', { waitUntil: 'commit' });
  await painted(page, '.cell', targetCount);
  return [page, performance.now() - began];
}

await Site.with(async (site) => {
  const target = (index: number) => ({ target: { name: `node-${index}`, labels: { rack: `rack-${Math.floor(index / rackSize)}` } } });
  await site.apply(...Array.from({ length: targetCount }, (_, index) => target(index)), {
    budget: { name: 'racks', spec: { selector: '*', per: 'rack', maxUnavailable: '2' } },
  });
  const browser = await chromium.launch(launchOptions());
  const loads: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const [page, took] = await open(browser, site);
    loads.push(took);
    await page.close();
  }
  const [page] = await open(browser, site);
  const changes: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    await site.api.createOperation({ operation: { spec: { target: `node-${round}`, steps: [{ sleep: { duration: '1h' } }] } } });
    await painted(page, '.cell.busy', round + 1);
    changes.push(performance.now() - began);
  }
  console.log(`${cpus().length} × ${cpus()[0]?.model ?? ''}, Chromium ${browser.version()}`);
  report(`fleet view of ${targetCount} targets usable`, loads);
  report('from creating an operation to its target shown busy', changes);
  console.log(`bundle: ${(bundleBytes() / 1000).toFixed(1)} kB gzipped`);
  await browser.close();
});
