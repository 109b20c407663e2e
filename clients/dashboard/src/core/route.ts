import { signal } from '@preact/signals';
import { hrefOf, parseRoute, type Query } from './links';

const returnKey = 'returnTo';

/** Keeps the view across single sign-on, which comes back to `/` since a server never sees a URL's fragment. */
export const rememberRoute = () => sessionStorage.setItem(returnKey, location.hash);

const remembered = sessionStorage.getItem(returnKey);
sessionStorage.removeItem(returnKey);
if (remembered && !location.hash) history.replaceState(null, '', remembered);

export const route = signal(parseRoute(location.hash));
addEventListener('hashchange', () => (route.value = parseRoute(location.hash)));

/** Reads a parameter of the view's URL. */
export const param = (name: string) => route.value.query[name] ?? '';

/** With `replace`, the change makes no entry in the browser's history. */
export function setParams(changes: Query, replace = false): void {
  const { section, name, query } = route.value;
  location[replace ? 'replace' : 'assign'](hrefOf(section, name, { ...query, ...changes }));
}
