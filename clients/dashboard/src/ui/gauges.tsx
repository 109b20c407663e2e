import type { Budget, BudgetStatusGroup } from '@upkeep/client';
import { naturally, plural } from '../core/format';
import { TargetNames } from './links';

const share = (used: number, limit: number | undefined) => (limit === undefined || used === 0 ? 0 : used / limit);
const load = (group: BudgetStatusGroup) => Math.max(share(group.unavailable, group.maxUnavailable), share(group.busy, group.maxBusy));

/** Shows how full a budget is in the groups that use it most. With `detailed` it also says who uses it. */
export function BudgetGauges({ budget, limit, detailed = false }: { budget: Budget; limit: number; detailed?: boolean }) {
  const { groups } = budget.status;
  const shown = groups.toSorted((a, b) => load(b) - load(a) || naturally(a.value, b.value)).slice(0, limit);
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
              Active {budget.spec.oneAtATime}: {group.activeValues.join(', ')}
            </p>
          )}
          {detailed && <TargetNames names={[...new Set([...group.unavailableTargets, ...group.busyTargets])]} />}
        </div>
      ))}
      {rest > 0 && <p class="muted">and {plural(rest, 'other')}, none fuller</p>}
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
