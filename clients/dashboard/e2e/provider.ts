import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const repository = fileURLToPath(new URL('../../..', import.meta.url));

/** Runs a function with the OIDC provider of the Go tests, and gives it the variables that point a server there. */
export async function withProvider(work: (settings: Record<string, string>) => Promise<void>): Promise<void> {
  const provider = spawn('go', ['run', './internal/testing/oidctest/serve'], { cwd: repository, stdio: ['pipe', 'pipe', 'inherit'] });
  await once(provider, 'spawn');
  const ended = once(provider, 'exit');
  try {
    const line = await createInterface(provider.stdout)[Symbol.asyncIterator]().next();
    if (line.done) throw new Error('the OIDC provider did not start');
    await work(JSON.parse(line.value) as Record<string, string>);
  } finally {
    provider.stdin.end();
    await ended;
  }
}
