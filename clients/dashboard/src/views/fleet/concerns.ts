import type { Cause, Condition, FleetStatusCell, Operation, Rollout } from '@upkeep/client';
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

/** A rollout's failure stops being news after a day. Its targets stay listed for as long as they are unwell. */
export function rolloutConcerns(rollouts: Rollout[], now: number): Concern[] {
  return rollouts.flatMap(({ name, status }): Concern[] => {
    const about = { resource: { kind: 'Rollout' as const, name }, detail: status.causes[0]?.message ?? status.message };
    const since = degradation(status.conditions)?.lastTransitionTime;
    const failing = `${plural(status.counts?.failing ?? 0, 'target')} failing`;
    if (status.endTime)
      return now - Date.parse(status.endTime) < day ? [{ ...about, tone: 'bad', title: 'Rollout failed', since: status.endTime }] : [];
    if (status.state === 'HALTED') return [{ ...about, tone: 'bad', title: `Rollout halted, ${failing}`, since }];
    return status.counts?.failing ? [{ ...about, tone: 'warn', title: `Rollout has ${failing}`, since }] : [];
  });
}

export function operationConcerns(operations: Operation[]): Concern[] {
  return operations.flatMap(({ name, spec, status }): Concern[] => {
    const resource = { kind: 'Operation' as const, name };
    if (status.permit?.overdue) {
      return [
        {
          resource,
          tone: 'warn',
          title: 'Permit overdue',
          detail: `${status.requester} still holds ${spec.target}`,
          since: status.permit.expireTime,
        },
      ];
    }
    return status.stop?.lastError
      ? [{ resource, tone: 'warn', title: 'Stop not confirmed', detail: status.stop.lastError.message, since: status.stop.time }]
      : [];
  });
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
      title: words(reason),
      detail: message,
      targets: { names: targets, count },
    }));
  return [...troubles, ...problems];
}
