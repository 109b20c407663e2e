import { signal } from '@preact/signals';

let skewMs = 0;

/** The server's time in milliseconds, for what must tick. Reading it makes a component draw again each second. */
export const ticking = signal(Date.now());

/** The server's time in milliseconds. */
export const now = () => Date.now() + skewMs;

/** Keeps countdowns right on a laptop whose clock is wrong. */
export function setServerTime(time: string | undefined): void {
  if (time) skewMs = Date.parse(time) - Date.now();
  ticking.value = now();
}

setInterval(() => (ticking.value = now()), 1000);
