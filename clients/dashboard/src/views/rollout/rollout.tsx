import { listAll, type CallOptions, type Forecast, type Rollout } from '@upkeep/client';
import { ActionButtons } from '../../actions/dialog';
import { rolloutActions } from '../../actions/verbs';
import { duration, gist, plural, sentence, stepTitle } from '../../core/format';
import { useLive } from '../../core/live';
import { hasEnded, rolloutLook } from '../../core/looks';
import { param } from '../../core/route';
import { api } from '../../core/session';
import { ChoiceFilter } from '../../ui/filters';
import { Card, Columns, Empty, Facts, Loaded, Page, ResourcePage } from '../../ui/layout';
import { Link, Selection, TargetNames } from '../../ui/links';
import { Badge } from '../../ui/marks';
import { ProgressBar, ProgressLegend } from '../../ui/progress';
import { Causes, pausesText, Why } from '../../ui/status';
import { RecentEvents } from '../../ui/tables';
import { Elapsed, Moment, Relative } from '../../ui/time';
import { Outlook } from './outlook';
import { lanesOf, Timeline, type Lane } from './timeline';

export function RolloutView({ name }: { name: string }) {
  const rollout = useLive(name, (options) => api.getRollout({ name }, options), { on: ['Rollout', 'Operation'], everyMs: 5000 });
  return (
    <ResourcePage kind="Rollout" name={name} from={rollout}>
      {(data) => <RolloutPage rollout={data} />}
    </ResourcePage>
  );
}

function RolloutPage({ rollout }: { rollout: Rollout }) {
  const { name, status } = rollout;
  const ended = hasEnded(status.state);
  const why = useLive(name, (options) => api.explainRollout({ name }, options), { everyMs: 5000 });
  const forecast = useLive(String(ended), async (options) => (ended ? null : api.forecastRollout({ name }, options)));
  const subject = `rollout/${name}`;
  // While it moves, that the rest wait is no news, and would push the timeline off the screen.
  const moving = status.state === 'RUNNING' && Boolean(status.counts?.running);
  const side = (
    <>
      {!ended && (
        <Card title="Forecast">
          <Loaded from={forecast}>{(data) => data && <Outlook forecast={data} />}</Loaded>
        </Card>
      )}
      <Details rollout={rollout} />
      {moving && <Why subject={subject} from={why} title="Why the rest wait" />}
      <RecentEvents about={{ kind: 'Rollout', name }} />
    </>
  );
  return (
    <Page
      kind="Rollout"
      title={name}
      badges={<Badge look={rolloutLook(rollout)} />}
      lead={sentence(gist((ended && status.message) || status.summary))}
      actions={<ActionButtons actions={rolloutActions(rollout)} />}
    >
      <Columns side={side}>
        <Card title="Progress" tools={<span class="muted">{plural(status.counts?.total ?? 0, 'target')}</span>}>
          <div class="spaced large">
            <ProgressBar counts={status.counts} />
            {status.counts && <ProgressLegend counts={status.counts} />}
          </div>
        </Card>
        <Causes causes={status.causes} />
        {!moving && <Why subject={subject} from={why} />}
        <Members name={name} forecast={forecast.data ?? undefined} />
      </Columns>
    </Page>
  );
}

const laneFilters = new Map<string, (lane: Lane) => boolean>([
  ['unfinished', ({ operation }) => !operation || !hasEnded(operation.status.state)],
  ['with errors', ({ operation }) => Boolean(operation?.status.errorCount) || operation?.status.state === 'FAILED'],
]);

const readMembers = (rollout: string, options: CallOptions) =>
  Promise.all([
    listAll(api.listOperations, { rollout }, options),
    api.listEvents({ rollout, type: 'AttemptFailed', newestFirst: true, pageSize: 1000 }, options),
  ]);

function Members({ name, forecast }: { name: string; forecast: Forecast | undefined }) {
  const members = useLive(name, (options) => readMembers(name, options), { on: ['Operation'] });
  const choices = [...laneFilters.keys()].map((filter): [string, string] => [filter, filter]);
  return (
    <Card title="Timeline" tools={<ChoiceFilter name="show" label="Show" choices={[['', 'all'], ...choices]} />}>
      <Loaded from={members}>
        {([operations, { events }]) => {
          const lanes = lanesOf(operations, forecast, events).filter(laneFilters.get(param('show')) ?? Boolean);
          return lanes.length > 0 ? (
            <Timeline lanes={lanes} />
          ) : (
            <Empty>{param('show') ? 'None. Choose “all” to see the others.' : 'It has no operations.'}</Empty>
          );
        }}
      </Loaded>
    </Card>
  );
}

function Details({ rollout: { spec, status, createTime } }: { rollout: Rollout }) {
  const { steps = [], finally: last = [], reason } = spec.template ?? {};
  const pace = [`${spec.parallel || 1} at a time`, spec.by && `${spec.by} by ${spec.by}`, spec.standing && 'standing'];
  return (
    <Card title="Details">
      <Facts
        of={{
          Targets: spec.selector ? <Selection selector={spec.selector} /> : <TargetNames names={spec.targets} />,
          Prepare: spec.prepare.map(stepTitle).join(' → '),
          Steps: steps.map(stepTitle).join(' → '),
          Finally: last.map(stepTitle).join(' → '),
          Pace: pace.filter(Boolean).join(', '),
          Canary: spec.canary && `${spec.canary}${spec.soak ? `, then a soak of ${duration(spec.soak)}` : ''}`,
          'Halts past': spec.maxFailures && `${spec.maxFailures} failing`,
          Reason: reason,
          'Asked by': status.schedule ? <Link kind="Schedule" name={status.schedule} /> : status.requester,
          'Paused by': pausesText(status.pauses),
          Created: <Moment time={createTime} />,
          Deadline: !status.endTime && status.deadlineTime && <Relative time={status.deadlineTime} />,
          Took: status.endTime && status.startTime && <Elapsed {...status} />,
        }}
      />
    </Card>
  );
}
