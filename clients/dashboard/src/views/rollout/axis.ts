export interface Axis {
  /** Where a time is, from 0 to 100. */
  place: (time: number) => number;
  /** The time at a place. */
  timeAt: (place: number) => number;
}

const minShare = 30;
const between = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/**
 * Lays out a stretch of time. If now is inside it, the past and the future each get a scale of their own, so that
 * minutes of history stay readable beside days of forecast.
 */
export function timeAxis(start: number, now: number, end: number): Axis {
  const pivot = between(now, start, end);
  const [past, future] = [pivot - start, end - pivot];
  const share = past === 0 ? 0 : future === 0 ? 100 : between((100 * past) / (past + future), minShare, 100 - minShare);
  return {
    place: (time) =>
      between(time < pivot ? share * (1 - (pivot - time) / (past || 1)) : share + ((100 - share) * (time - pivot)) / (future || 1), 0, 100),
    timeAt: (place) => (place < share ? start + (past * place) / share : pivot + (future * (place - share)) / (100 - share || 1)),
  };
}
