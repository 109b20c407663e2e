import type { Forecast } from '@upkeep/client';
import { useState } from 'preact/hooks';
import { ActionButton, type Action } from '../../actions/dialog';
import { plural } from '../../core/format';
import { hrefOf } from '../../core/links';
import { param } from '../../core/route';
import { api, noticeSignOut } from '../../core/session';
import { Card, Empty, Page, Problem } from '../../ui/layout';
import { describeStep, rolloutOf, type Draft } from './draft';
import { DraftFields } from './form';
import { Outlook } from './outlook';
import { lanesOf, Timeline } from './timeline';

interface Plan {
  draft: Draft;
  forecast?: Forecast;
  error?: unknown;
}

async function planOf(draft: Draft): Promise<Plan> {
  const rollout = rolloutOf(draft);
  try {
    // A plan alone would not say that the name is taken, or that the work is beyond the caller's scope.
    await api.createRollout({ rollout, validateOnly: true });
    return { draft, forecast: await api.planRollout({ rollout }) };
  } catch (error) {
    noticeSignOut(error);
    return { draft, error };
  }
}

/** A rollout takes the targets that match when it starts, and a plan may have been on the screen for hours. */
async function checkTargets(draft: Draft, shown: Forecast): Promise<void> {
  const known = new Set(shown.targets.map(({ target }) => target));
  const { targets } = await api.planRollout({ rollout: rolloutOf(draft) });
  const added = targets.filter(({ target }) => !known.has(target));
  if (!added[0]) return;
  throw new Error(
    `The plan is out of date: it lacks ${plural(added.length, 'target')}, such as ${added[0].target}. Go back and show it again.`,
  );
}

function startAction(draft: Draft, forecast: Forecast): Action {
  return {
    label: 'Start',
    subject: `rollout on ${plural(forecast.targets.length, 'target')}`,
    effect: `Each target that matches ${draft.values.selector ?? ''} gets: ${[...draft.steps, ...draft.finally].map(describeStep).join(' → ')}.`,
    role: 'OPERATOR',
    dangerous: true,
    primary: true,
    run: async (audit) => {
      await checkTargets(draft, forecast);
      const { name } = await api.createRollout({ ...audit, rollout: rolloutOf(draft, audit.reason) });
      location.hash = hrefOf('rollouts', name);
    },
  };
}

export function NewRolloutView() {
  const [draft, setDraft] = useState<Draft>({
    values: { selector: param('selector') },
    steps: [{ action: 'command', values: {} }],
    finally: [],
  });
  const [last, setLast] = useState<Plan>();
  // An edit withdraws the plan, so what starts is always what was shown.
  const plan = last?.draft === draft ? last : undefined;
  const forecast = plan?.forecast;
  return (
    <Page title="New rollout" lead="Nothing starts until you have seen the plan and confirmed it.">
      <div class="columns even">
        <Card title="What to do">
          <form
            class="form"
            onSubmit={(event) => {
              event.preventDefault();
              setLast({ draft });
              void planOf(draft).then(setLast);
            }}
          >
            <DraftFields value={draft} onChange={setDraft} />
            <div class="actions">
              <button class={forecast ? '' : 'primary'}>Show the plan</button>
            </div>
          </form>
        </Card>
        <Card title="Plan" tools={forecast && forecast.targets.length > 0 && <ActionButton action={startAction(draft, forecast)} />}>
          {plan?.error !== undefined && <Problem error={plan.error} />}
          {plan && !forecast && plan.error === undefined && <Empty>Planning…</Empty>}
          {!plan && (
            <Empty>
              Describe the work, then choose “Show the plan” to see when each target would have its turn. For other steps and options, write
              a file and use <code>upkeep plan -f</code>.
            </Empty>
          )}
          {forecast && <Outlook forecast={forecast} />}
          {forecast && forecast.targets.length > 0 && <Timeline lanes={lanesOf([], forecast, [])} />}
        </Card>
      </div>
    </Page>
  );
}
