import type { Budget, BudgetStatusGroup } from '@upkeep/client';
import { plural } from '../core/format';
import { Link, TargetNames } from './links';

const inUse = (group: BudgetStatusGroup) => group.unavailable + group.busy > 0;

/** Shows how full a budget is in the groups that use it most. With `detailed` it also says who uses it. */
export function BudgetGauges({ budget, limit, detailed = false }: { budget: Budget; limit: number; detailed?: boolean }) {
  const { groups } = budget.status;
  const load = (group: BudgetStatusGroup) =>
    Math.max(group.unavailable / (group.maxUnavailable ?? Infinity) || 0, group.busy / (group.maxBusy ?? Infinity) || 0);
  const used = groups.filter(inUse).sort((a, b) => load(b) - load(a));
  const shown = (used.length > 0 ? used : groups.slice(0, 1)).slice(0, limit);
  const rest = groups.length - shown.length;
  return (
    <div class="gauges">
      {groups.length === 0 && <p class="muted">It selects no target.</p>}
      {shown.map((group) => (
        <div key={group.value}>
          <Gauge name={group.value} used={group.unavailable} limit={group.maxUnavailable} what="unavailable" />
          <Gauge name={group.value} used={group.busy} limit={group.maxBusy} what="busy" />
          {group.activeValues.length > 0 && (
            <p class="muted">
              Now in {budget.spec.oneAtATime} {group.activeValues.join(', ')}
            </p>
          )}
          {detailed && <TargetNames names={[...new Set([...group.unavailableTargets, ...group.busyTargets])]} />}
        </div>
      ))}
      {rest > 0 && (
        <p class="muted">
          {used.length > shown.length ? (
            <Link kind="Budget" name={budget.name} label={`${used.length - shown.length} more in use`} />
          ) : (
            `${plural(rest, 'other')} idle`
          )}
        </p>
      )}
    </div>
  );
}

function Gauge({ name, used, limit, what }: { name: string; used: number; limit: number | undefined; what: string }) {
  if (limit === undefined) return null;
  const [tone, note] = used > limit ? ['bad', 'over'] : used === limit ? ['held', 'full'] : ['busy', ''];
  return (
    <div class="gauge">
      {name && <span class="gauge-name">{name}</span>}
      <div class="bar" aria-hidden="true">
        <span class={tone} style={{ width: `${used >= limit ? 100 : (100 * used) / limit}%` }} />
      </div>
      <span>
        {used} of {limit} {what}
        {note && <strong> · {note}</strong>}
      </span>
    </div>
  );
}
