import { beforeEach, expect, test, vi } from 'vitest';
import { Pacer } from './pacer';

beforeEach(() => {
  vi.useFakeTimers();
});

function pace(takesMs: number) {
  const origin = performance.now();
  const starts: number[] = [];
  const pacer = new Pacer(() => {
    starts.push(performance.now() - origin);
    return new Promise((resolve) => setTimeout(resolve, takesMs));
  }, 5000);
  return { pacer, starts };
}

test('pokes during a run make one more run, after a rest of twice its length', async () => {
  const { pacer, starts } = pace(400);
  for (let pokes = 0; pokes < 100; pokes++) pacer.poke();
  await vi.advanceTimersByTimeAsync(3000);
  expect(starts).toEqual([0, 1200]);
});

test('it runs in each interval until it is stopped', async () => {
  const { pacer, starts } = pace(100);
  await vi.advanceTimersByTimeAsync(5150);
  pacer.stop();
  pacer.poke();
  await vi.advanceTimersByTimeAsync(20_000);
  expect(starts).toEqual([0, 5100]);
});
