import type { Cause, Condition, FleetStatusCell, Rollout } from '@upkeep/client';
import { day, plural, words } from '../../core/format';
import type { Kind } from '../../core/links';
import { degradation, type Tone } from '../../core/looks';

/** Something that a person should look at. */
export interface Concern {
  tone: Tone;
  title: string;
  detail?: string | undefined;
  resource?: { kind: Kind; name: string };
  targets?: { names: string[]; count: number };
  since?: string | undefined;
}

const severity: Tone[] = ['bad', 'warn', 'held', 'unknown'];

export const worstFirst = (concerns: Concern[]) => concerns.toSorted((a, b) => severity.indexOf(a.tone) - severity.indexOf(b.tone));

function rolloutConcern({ name, status }: Rollout): Concern {
  const [cause] = status.causes;
  const halted = status.state === 'HALTED';
  return {
    tone: status.endTime !== undefined || halted ? 'bad' : 'warn',
    title: status.endTime
      ? 'Rollout failed'
      : `Rollout ${halted ? 'halted, with' : 'has'} ${plural(status.counts?.failing ?? 0, 'target')} failing`,
    resource: { kind: 'Rollout', name },
    detail: cause?.message ?? status.message,
    since: status.endTime ?? degradation(status.conditions)?.lastTransitionTime,
  };
}

/** A rollout's failure stops being news after a day. Its targets stay listed for as long as they are unwell. */
export function rolloutConcerns(rollouts: Rollout[], now: number): Concern[] {
  return rollouts
    .filter(({ status }) => (status.endTime ? now - Date.parse(status.endTime) < day : status.state === 'HALTED' || status.counts?.failing))
    .map(rolloutConcern);
}

/** Says a cause once: targets that fail in the same way as a rollout are named in the rollout's concern. */
export function withoutRepeats(concerns: Concern[]): Concern[] {
  const kept: Concern[] = [];
  for (const concern of concerns) {
    const same = concern.targets && concern.detail && kept.find(({ resource, detail }) => resource && detail === concern.detail);
    if (same && !same.targets) same.targets = concern.targets;
    else kept.push({ ...concern });
  }
  return kept;
}

export function degradedConcerns(kind: Kind, resources: { name: string; status: { conditions: Condition[] } }[]): Concern[] {
  return resources.flatMap(({ name, status }): Concern[] => {
    const condition = degradation(status.conditions);
    return condition
      ? [
          {
            resource: { kind, name },
            tone: 'warn',
            title: `${kind} degraded`,
            detail: condition.message,
            since: condition.lastTransitionTime,
          },
        ]
      : [];
  });
}

const targetTroubles: { tone: Tone; state: string; holds: (cell: FleetStatusCell) => boolean }[] = [
  { tone: 'bad', state: 'down', holds: (cell) => cell.health === 'DOWN' && !(cell.busy && cell.outOfService) },
  { tone: 'held', state: 'out of service with no work under way', holds: (cell) => cell.outOfService && !cell.busy && !cell.degraded },
  { tone: 'unknown', state: 'of unknown health', holds: (cell) => cell.health === 'UNKNOWN' && !(cell.busy && cell.outOfService) },
];

const titles: Record<string, string> = { Overdue: 'Permit overdue', NotStopped: 'Stop not confirmed' };

/** A machine that is away while work has it out of service is as expected, and no concern. */
export function targetConcerns(cells: FleetStatusCell[], causes: Cause[]): Concern[] {
  const troubles = targetTroubles.flatMap(({ tone, state, holds }): Concern[] => {
    const names = cells.filter(holds).map((cell) => cell.name);
    return names.length > 0 ? [{ tone, title: `${plural(names.length, 'target')} ${state}`, targets: { names, count: names.length } }] : [];
  });
  const degraded = new Set(cells.filter((cell) => cell.degraded).map((cell) => cell.name));
  const problems = causes
    .filter((cause) => cause.targets.some((name) => degraded.has(name)))
    .map(({ reason, message, targets, count }): Concern => ({
      tone: 'warn',
      title: titles[reason] ?? words(reason),
      detail: message,
      targets: { names: targets, count },
    }));
  return [...troubles, ...problems];
}
