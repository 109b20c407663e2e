import { expect, test } from 'vitest';
import { hrefOf, parseRoute, resourceHref } from './links';

test('a route survives its URL, whatever it holds', () => {
  const route = { section: 'targets', name: 'a/b?c#d%', query: { selector: 'site in (a,b),role!=db&x' } };
  expect(parseRoute(hrefOf(route.section, route.name, route.query))).toEqual(route);
});

test('a malformed URL is still a route', () => {
  expect(parseRoute('#/targets/%zz').name).toBe('%zz');
  expect(parseRoute('')).toEqual({ section: '', name: '', query: {} });
});

test('only known kinds have pages', () => {
  expect(resourceHref('remedy', 'reboot')).toBe('#/remedies/reboot');
  expect(resourceHref('Token', 'ci')).toBeUndefined();
});
