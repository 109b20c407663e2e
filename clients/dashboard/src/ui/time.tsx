import { now, ticking } from '../core/clock';
import { dayAndTime, dayName, exactClockTime, span } from '../core/format';

interface Props {
  time: string | undefined;
}

/** Says how far off a time is, and keeps saying it. */
export function Relative({ time }: Props) {
  if (!time) return null;
  const ahead = Date.parse(time) - ticking.value;
  const text = span(ahead);
  return (
    <time dateTime={time} title={`${dayAndTime(Date.parse(time))} (${time})`}>
      {text === '0s' ? 'now' : ahead > 0 ? `in ${text}` : `${text} ago`}
    </time>
  );
}

/** Gives a time in the browser's zone, with its day unless that is today. */
export function Moment({ time }: Props) {
  if (!time) return null;
  const at = Date.parse(time);
  return (
    <time dateTime={time} title={time}>
      {dayName(at) === dayName(now()) ? exactClockTime(at) : dayAndTime(at)}
    </time>
  );
}

/** Says how long something took, or has taken so far. */
export function Elapsed({ startTime, endTime }: { startTime?: string | undefined; endTime?: string | undefined }) {
  if (!startTime) return null;
  return <span class="nowrap">{span((endTime ? Date.parse(endTime) : ticking.value) - Date.parse(startTime))}</span>;
}
