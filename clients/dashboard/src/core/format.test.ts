import { expect, test } from 'vitest';
import { day, duration, gist, hour, minute, sentence, span, words } from './format';

test.each([
  [0, '0s'],
  [59_600, '1m'],
  [-90_000, '1m 30s'],
  [hour + 5000, '1h'],
  [2 * day + 3 * hour + 4 * minute, '2d 3h'],
])('%d ms is %s', (ms, text) => {
  expect(span(ms)).toBe(text);
});

test("the API's durations and identifiers become words", () => {
  expect(duration('5400s')).toBe('1h 30m');
  expect(['AttemptFailed', 'maxBusy', 'RUNNING'].map(words)).toEqual(['Attempt failed', 'Max busy', 'Running']);
});

test('a sentence keeps the case of a name', () => {
  expect(['it waits', 'budget/web is full', 'web-1 is down'].map(sentence)).toEqual(['It waits', 'budget/web is full', 'web-1 is down']);
});

test('the gist of output is its last line', () => {
  expect(gist('flash exited with status 1: starting\nchecking\nno space left\n')).toBe('flash exited with status 1: … no space left');
  expect(gist('the node is locked: try later')).toBe('the node is locked: try later');
});
