import { expect, test } from 'vitest';
import { timeAxis } from './axis';

test('a short past keeps room beside a long future', () => {
  const { place, timeAt } = timeAxis(0, 10, 10_010);
  expect([0, 5, 10, 5010, 10_010].map(place)).toEqual([0, 15, 30, 65, 100]);
  expect([15, 65].map(timeAt)).toEqual([5, 5010]);
});

test('all past or all future takes the whole width', () => {
  expect([0, 50, 100].map(timeAxis(0, 500, 100).place)).toEqual([0, 50, 100]);
  expect([0, 50, 100].map(timeAxis(0, 0, 100).place)).toEqual([0, 50, 100]);
  expect(timeAxis(7, 7, 7).place(7)).toBe(0);
});
