import type { Event, Forecast, ForecastEntry, Operation } from '@upkeep/client';
import { now } from '../../core/clock';
import { clockTime, dayAndTime, dayName, exactClockTime, hour, millis, minute, naturally } from '../../core/format';
import { hasEnded, operationLook, type Look } from '../../core/looks';
import { useShowMore } from '../../ui/filters';
import { Link } from '../../ui/links';
import { Mark, State } from '../../ui/marks';
import { timeAxis, type Axis } from './axis';

/** One target's turn: what has happened, and what is forecast. */
export interface Lane {
  target: string;
  operation?: Operation;
  entry?: ForecastEntry | undefined;
  failures: Event[];
}

const startOf = ({ operation, entry }: Lane) => millis(operation?.status.startTime ?? entry?.startTime);
const endOf = ({ operation, entry }: Lane) => millis(operation?.status.endTime ?? entry?.endTime);

export function lanesOf(operations: Operation[], forecast: Forecast | undefined, failures: Event[]): Lane[] {
  const entries = new Map(forecast?.targets.map((entry) => [entry.target, entry]));
  const lanes = operations.map((operation): Lane => {
    const { target } = operation.spec;
    const ahead = operation.status.purpose === 'MEMBER' && !hasEnded(operation.status.state);
    const entry = ahead ? entries.get(target) : undefined;
    if (ahead) entries.delete(target);
    return {
      target,
      operation,
      entry,
      failures: operation.status.errorCount > 0 ? failures.filter(({ name }) => name === operation.name) : [],
    };
  });
  for (const entry of entries.values()) lanes.push({ target: entry.target, entry, failures: [] });
  const order = (lane: Lane) => startOf(lane) ?? Number.MAX_SAFE_INTEGER;
  return lanes.sort((a, b) => order(a) - order(b) || naturally(a.target, b.target));
}

function axisOf(lanes: Lane[], time: number): Axis {
  const ends = lanes.map((lane) => endOf(lane) ?? (startOf(lane) === undefined ? undefined : time));
  const start = lanes.reduce((least, lane) => Math.min(least, startOf(lane) ?? least), time);
  const end = ends.reduce<number>((most, next) => Math.max(most, next ?? most), start);
  return timeAxis(start, time, end);
}

export function Timeline({ lanes }: { lanes: Lane[] }) {
  const [shown, more] = useShowMore(lanes, 60);
  const time = now();
  const axis = axisOf(shown, time);
  const ongoing = shown.some(({ operation }) => operation && !hasEnded(operation.status.state));
  return (
    <>
      <div class="timeline" style={{ '--now': ongoing ? `${axis.place(time)}%` : '-10%' }}>
        <Ticks axis={axis} time={time} ongoing={ongoing} />
        <ol>
          {shown.map((lane) => (
            <LaneRow key={lane.operation?.name ?? lane.target} lane={lane} axis={axis} time={time} />
          ))}
        </ol>
      </div>
      {more}
      <ul class="legend muted">
        <li>
          <i class="swatch forecast" /> forecast
        </li>
        <li>
          <Mark tone="bad" /> failed attempt
        </li>
      </ul>
    </>
  );
}

function Ticks({ axis, time, ongoing }: { axis: Axis; time: number; ongoing: boolean }) {
  const [start, end, here] = [axis.timeAt(0), axis.timeAt(100), axis.place(time)];
  const label = (at: number) =>
    end - start > 20 * hour || dayName(at) !== dayName(time)
      ? dayAndTime(at)
      : end - start < 10 * minute
        ? exactClockTime(at)
        : clockTime(at);
  const ticks = [0, 50, 100]
    .filter((place) => !ongoing || Math.abs(place - here) > 24)
    .map((place) => ({ place, text: label(axis.timeAt(place)) }));
  return (
    <div class="lane ticks" aria-hidden="true">
      <div class="track">
        {[...ticks, ...(ongoing ? [{ place: here, text: 'now' }] : [])].map(({ place, text }) => (
          <span
            key={text + String(place)}
            style={{ left: `${place}%`, translate: `${text === 'now' && place > 3 && place < 97 ? -50 : -place}%` }}
          >
            {text}
          </span>
        ))}
      </div>
    </div>
  );
}

const planned: Look = { tone: 'waiting', label: 'Planned' };

function LaneRow({ lane: { target, operation, entry, failures }, axis, time }: { lane: Lane; axis: Axis; time: number }) {
  const look = operation ? operationLook(operation) : planned;
  const status = operation?.status;
  const bar = (style: string, what: string, start: number | undefined, end: number | undefined) => {
    if (start === undefined || end === undefined || end < start) return null;
    const title = `${what} ${dayAndTime(start)} to ${dayAndTime(end)}`;
    return (
      <span
        class={`stretch ${style}`}
        role="img"
        title={title}
        style={{ left: `${axis.place(start)}%`, width: `${axis.place(end) - axis.place(start)}%` }}
      />
    );
  };
  const note = status?.canary ? 'canary' : status && status.purpose !== 'MEMBER' && status.purpose.toLowerCase();
  const [forecastStart, forecastEnd] = [millis(entry?.startTime), millis(entry?.endTime)];
  return (
    <li class="lane">
      <span class="lane-name">
        {operation ? <Link kind="Operation" name={operation.name} label={target} /> : <Link kind="Target" name={target} />}
        {note && <small class="muted"> {note}</small>}
      </span>
      <State look={look} />
      <div class="track">
        {bar(look.tone, 'From', millis(status?.startTime), millis(status?.endTime) ?? time)}
        {bar(
          'forecast',
          entry?.waitsFor ? `After ${entry.waitsFor}, forecast from` : 'Forecast from',
          forecastStart && Math.max(forecastStart, time),
          forecastEnd,
        )}
        {entry && !entry.startTime && !status?.startTime && (
          <small class="muted never">waits{entry.waitsFor && ` for ${entry.waitsFor}`}</small>
        )}
        {failures.map((failure) => (
          <i
            key={failure.id}
            class="mark bad"
            role="img"
            title={`Failed attempt: ${failure.message}`}
            style={{ left: `${axis.place(millis(failure.time) ?? time)}%` }}
          />
        ))}
      </div>
    </li>
  );
}
