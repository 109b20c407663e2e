import type { Step } from '@upkeep/client';

export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

const units = [
  ['d', day],
  ['h', hour],
  ['m', minute],
  ['s', 1000],
] as const;

/** Writes a length of time in its two largest units, such as `1h 5m`. */
export function span(ms: number): string {
  const whole = Math.round(Math.abs(ms) / 1000) * 1000;
  const largest = units.findIndex(([, size]) => whole >= size);
  if (largest < 0) return '0s';
  const parts = units.map(([unit, size], index) => [Math.floor((whole % (units[index - 1]?.[1] ?? Infinity)) / size), unit] as const);
  return parts
    .slice(largest, largest + 2)
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(''))
    .join(' ');
}

/** Rewrites a duration of the API, which is in seconds. */
export const duration = (text: string) => span(parseFloat(text) * 1000);

export const millis = (time: string | undefined) => (time === undefined ? undefined : Date.parse(time));

const clockFields = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
const dayFields = { weekday: 'short', day: 'numeric', month: 'short' } as const;
const format = (fields: Intl.DateTimeFormatOptions) => {
  const formatter = new Intl.DateTimeFormat(undefined, fields);
  return (time: number) => formatter.format(time);
};

export const clockTime = format(clockFields);
export const exactClockTime = format({ ...clockFields, second: '2-digit' });
export const dayName = format(dayFields);
export const dayAndTime = format({ ...dayFields, ...clockFields });

export const number = (value: number) => value.toLocaleString('en');

export const plural = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Turns `AttemptFailed`, `maxBusy` or `RUNNING` into words. */
export function words(identifier: string): string {
  const spaced = identifier.replace(/([a-z])([A-Z])/g, '$1 $2').replaceAll('_', ' ');
  return sentence(spaced.toLowerCase());
}

/** Begins with a capital, unless the first word is a name, such as `budget/web`. */
export const sentence = (text: string) => text.replace(/^[a-z](?=[a-z]*(?:[ ,]|$))/, (letter) => letter.toUpperCase());

/** Shortens a failure that quotes several lines of output to its opening and its last line, which usually has the cause. */
export function gist(message: string): string {
  const [first = '', ...rest] = message.trim().split('\n');
  return rest.length === 0 ? first : `${/^.*?status \d+:/.exec(first)?.[0] ?? first} … ${rest.at(-1) ?? ''}`;
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Says what a step does in a few words. */
export function stepTitle(step: Step): string {
  if (step.command) return ['Run', step.command.name, ...step.command.args].join(' ');
  if (step.sleep?.duration) return `Sleep ${duration(step.sleep.duration)}`;
  if (step.webhook) return `Job ${step.webhook.job} on ${step.webhook.backend}`;
  if (step.ironicPower) return `Ironic power ${step.ironicPower.state.toLowerCase()}`;
  return words(Object.keys(step).find((key) => key !== 'timeout') ?? 'step');
}

const collator = new Intl.Collator('en', { numeric: true });

/** Orders `rack-2` before `rack-10`. */
export const naturally = (a: string, b: string) => collator.compare(a, b);
