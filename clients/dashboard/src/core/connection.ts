import { computed, signal } from '@preact/signals';
import { hasCode } from '@upkeep/client';
import { now, ticking } from './clock';
import { api, noticeSignOut } from './session';

/** Hears the kind of resource that changed, or nothing if anything may have. */
type Listener = (kind?: string) => void;

const listeners = new Set<Listener>();
const watchBroken = signal(false);
const silentQueries = signal(0);

/** The server sends a heartbeat every 10s. */
const maxAgeMs = 25_000;

export const lastContact = signal(now());

/** A hidden tab lets go of its streams, since a browser opens only six connections to a server. */
export const visible = signal(!document.hidden);
document.addEventListener('visibilitychange', () => (visible.value = !document.hidden));

/** Whether the server has stopped answering. */
export const lost = computed(() => watchBroken.value || silentQueries.value > 0);

/** Whether what is on the page may be out of date. That is also so just after a tab or a laptop wakes. */
export const stale = computed(() => lost.value || ticking.value - lastContact.value > maxAgeMs);

export function noteContact(): void {
  if (!lost.peek()) lastContact.value = now();
}

/** Counts a query that the server does not answer, until the function that it gives is called. */
export function noteSilence(): () => void {
  silentQueries.value++;
  return () => silentQueries.value--;
}

export function onChange(listener: Listener): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function announce(kind?: string): void {
  for (const listener of listeners) listener(kind);
}

/** Turns the event log into calls of the listeners, until the signal ends it. */
export async function follow(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      await watch(signal);
    } catch (error) {
      noticeSignOut(error);
      watchBroken.value = !hasCode(error, 'OUT_OF_RANGE', 'UNAUTHENTICATED');
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

async function watch(signal: AbortSignal): Promise<void> {
  let first = true;
  for await (const { event } of api.watch({}, { signal, onRetry: () => (watchBroken.value = true) })) {
    // What was read before the watch began has no cursor, and what failed meanwhile must be read again.
    if (first || watchBroken.peek()) announce();
    else if (event) announce(event.kind);
    first = watchBroken.value = false;
    noteContact();
  }
}
