import { signal } from '@preact/signals';
import { hrefOf, parseRoute, type Query } from './links';

export const route = signal(parseRoute(location.hash));
addEventListener('hashchange', () => (route.value = parseRoute(location.hash)));

/** Reads a parameter of the view's URL. */
export const param = (name: string) => route.value.query[name] ?? '';

export function setParams(changes: Query): void {
  const { section, name, query } = route.value;
  location.hash = hrefOf(section, name, { ...query, ...changes });
}
