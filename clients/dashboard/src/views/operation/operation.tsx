import { listAll, type Operation, type Step, type StepStatus } from '@upkeep/client';
import { ActionButtons } from '../../actions/dialog';
import { operationActions } from '../../actions/verbs';
import { ticking } from '../../core/clock';
import { gist, millis, number, plural, sentence, stepTitle } from '../../core/format';
import { useLive } from '../../core/live';
import { hasEnded, isPermit, operationLook, stateLook, type Look } from '../../core/looks';
import { api } from '../../core/session';
import { useShowMore } from '../../ui/filters';
import { Card, Columns, Empty, Facts, Loaded, Page, ResourcePage } from '../../ui/layout';
import { Link } from '../../ui/links';
import { Badge, Mark } from '../../ui/marks';
import { FailureText, pausesText, Why } from '../../ui/status';
import { RecentEvents } from '../../ui/tables';
import { Elapsed, Moment, Relative } from '../../ui/time';
import { Output } from './output';

export function OperationView({ name }: { name: string }) {
  const operation = useLive(name, (options) => api.getOperation({ name }, options), { on: ['Operation'], everyMs: 1500 });
  return (
    <ResourcePage kind="Operation" name={name} from={operation}>
      {(data) => <OperationPage key={data.uid} operation={data} />}
    </ResourcePage>
  );
}

function OperationPage({ operation }: { operation: Operation }) {
  const { name, spec, status } = operation;
  const why = useLive(name, (options) => api.explainOperation({ name }, options), { everyMs: 3000 });
  const side = (
    <>
      <Details operation={operation} />
      <RecentEvents about={{ kind: 'Operation', name }} />
    </>
  );
  return (
    <Page
      kind={isPermit(operation) ? 'Permit' : 'Operation'}
      title={name}
      badges={<Badge look={operationLook(operation)} />}
      lead={sentence(gist(why.data && why.error === undefined ? why.data.summary : status.message))}
      actions={<ActionButtons actions={operationActions(operation)} />}
    >
      <Columns side={side}>
        {!hasEnded(status.state) && <Countdown time={status.nextAttemptTime} />}
        {status.stop?.lastError && (
          <Card title="The backend has not confirmed the stop">
            <FailureText failure={status.stop.lastError} />
          </Card>
        )}
        <Why subject={`operation/${name}`} from={why} />
        <Card title="Steps">
          <Steps steps={spec.steps} statuses={status.steps} ended={hasEnded(status.state)} />
          {spec.finally.length > 0 && <h3>Finally</h3>}
          <Steps steps={spec.finally} statuses={status.finally} ended={hasEnded(status.state)} />
        </Card>
        <Attempts name={name} />
        {!isPermit(operation) && <Output name={name} ended={hasEnded(status.state)} />}
      </Columns>
    </Page>
  );
}

function Countdown({ time }: { time: string | undefined }) {
  if ((millis(time) ?? 0) <= ticking.value) return null;
  return (
    <p class="notice warn" role="timer">
      <Mark tone="warn" />
      <span>
        Next attempt{' '}
        <strong>
          <Relative time={time} />
        </strong>
        , at <Moment time={time} />
      </span>
    </p>
  );
}

function Steps({ steps, statuses, ended }: { steps: Step[]; statuses: StepStatus[]; ended: boolean }) {
  return (
    <ol class="rows">
      {steps.map((step, index) => (
        <StepRow key={index} step={step} status={statuses[index]} ended={ended} />
      ))}
    </ol>
  );
}

function StepRow({ step, status, ended }: { step: Step; status: StepStatus | undefined; ended: boolean }) {
  const state = status?.state ?? 'PENDING';
  // The API leaves an abandoned or cancelled step as PENDING, which would read as still to come.
  const look: Look = ended && state === 'PENDING' ? { tone: 'off', label: 'Not finished' } : stateLook(state);
  const underWay = status?.state === 'RUNNING' || status?.state === 'WAITING';
  const [done, total] = [Number(status?.done), Number(status?.total)];
  return (
    <li>
      <Mark tone={look.tone} />
      <div class="spaced">
        <p>
          <strong>{stepTitle(step)}</strong>{' '}
          <span class="muted">
            {look.label.toLowerCase()}
            {Boolean(status?.errorCount) && `, ${plural(status?.errorCount ?? 0, 'error')}`}
            {underWay && status.timeoutTime && (
              <>
                , times out <Relative time={status.timeoutTime} />
              </>
            )}
          </span>
        </p>
        {status?.message && <p class="muted clamp">{gist(status.message)}</p>}
        {underWay && total > 0 && (
          <div class="gauge">
            <div class="bar" aria-hidden="true">
              <span class="busy" style={{ width: `${(100 * done) / total}%` }} />
            </div>
            <span>
              {number(done)} of {number(total)}
            </span>
          </div>
        )}
      </div>
      <span class="muted">{(underWay || status?.endTime) && <Elapsed {...status} />}</span>
    </li>
  );
}

function Attempts({ name }: { name: string }) {
  const attempts = useLive(name, (options) => listAll(api.listAttempts, { name }, options), { on: ['Operation'] });
  const [shown, more] = useShowMore(attempts.data?.toReversed() ?? [], 5);
  return (
    <Card title="Attempts">
      <Loaded from={attempts}>{() => shown.length === 0 && <Empty>None has begun.</Empty>}</Loaded>
      <ol class="rows">
        {shown.map((attempt) => (
          <li key={attempt.number}>
            <Mark tone={stateLook(attempt.outcome).tone} />
            <div>
              <p>
                <strong>
                  Attempt {attempt.number} {attempt.outcome.toLowerCase()}
                </strong>{' '}
                <span class="muted">
                  {attempt.outcome !== 'SUCCEEDED' && attempt.step && `at ${attempt.step}, `}
                  {attempt.endTime ? 'after' : 'for'} <Elapsed {...attempt} />
                  {attempt.adoptionCount > 0 && `, taken over ${plural(attempt.adoptionCount, 'time')} by a new leader`}
                </span>
              </p>
              {attempt.message && <p class="muted">{attempt.message}</p>}
              {attempt.error && (
                <samp>
                  {attempt.error.type}: {attempt.error.message}
                </samp>
              )}
            </div>
            <span class="muted">
              <Moment time={attempt.startTime} />
            </span>
          </li>
        ))}
      </ol>
      {more}
    </Card>
  );
}

function Details({ operation: { spec, status, createTime } }: { operation: Operation }) {
  const open = !hasEnded(status.state);
  return (
    <Card title="Details">
      <Facts
        of={{
          Target: <Link kind="Target" name={spec.target} />,
          Rollout: status.rollout && <Link kind="Rollout" name={status.rollout} />,
          Remedy: status.remedy && <Link kind="Remedy" name={status.remedy} />,
          Reason: spec.reason,
          'Asked by': status.requester,
          'Paused by': pausesText(status.pauses),
          Disruptive: status.disruptive ? 'Yes, it takes the target out of service' : 'No',
          Priority: spec.priority,
          Errors: status.errorCount,
          Interruptions: status.interruptionCount,
          Expires: open && status.permit && <Relative time={status.permit.expireTime} />,
          Deadline: open && status.deadlineTime && <Relative time={status.deadlineTime} />,
          Created: <Moment time={createTime} />,
          Ended: status.endTime && <Moment time={status.endTime} />,
        }}
      />
    </Card>
  );
}
