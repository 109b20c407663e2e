import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Says how to start the system's Chromium, so that Playwright need not download its own. */
export function launchOptions() {
  const candidates = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => join(folder, name)));
  const executablePath = candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error('chromium is not on PATH; install it, as with `apt-get install chromium`');
  return { executablePath, args: ['--disable-gpu', '--disable-quic'] };
}
