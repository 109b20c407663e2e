import type { Call, Freeze, Operation, Pause, ResumeRolloutRequest, Rollout, Schedule, Target } from '@upkeep/client';
import { now } from '../core/clock';
import { hour } from '../core/format';
import { hasEnded, isPermit } from '../core/looks';
import { api, caller, type Role } from '../core/session';
import { pausesText } from '../ui/status';
import type { Action, Audit } from './dialog';

type Verb = Call<ResumeRolloutRequest, unknown>;

/** Gives a maker of the actions on one resource. */
function actionsOn(kind: string, name: string, role: Role) {
  return (
    label: string,
    verb: (request: Audit & { name: string }) => Promise<unknown>,
    effect: string,
    more: Partial<Action> = {},
  ): Action => ({
    label,
    subject: `${kind} ${name}`,
    effect,
    role,
    run: (audit) => verb({ name, ...audit }),
    ...more,
  });
}

function pauseActions(
  action: ReturnType<typeof actionsOn>,
  pauses: Pause[],
  [pause, resume]: [Verb, Verb],
  effect: string,
): (Action | false)[] {
  const others = pauses.filter(({ requester }) => requester !== caller()?.name);
  if (others.length < pauses.length) {
    const left = others.length > 0 ? ` It stays paused by ${pausesText(others)}.` : '';
    return [action('Resume', resume, `This lifts your pause.${left}`, { primary: true })];
  }
  const overrule = `This lifts somebody else's pause: ${pausesText(others)}.`;
  return [
    action('Pause', pause, effect),
    others.length > 0 && action('Resume', (request) => resume({ ...request, all: true }), overrule, { dangerous: true }),
  ];
}

const pauseEffect = 'Nothing new starts until you resume. A Scylla step, a drain or a sleep stops now; any other step finishes first.';
const stays = 'A target that was taken out of service stays out, unless its “finally” steps bring it back.';

export function operationActions(operation: Operation): (Action | false)[] {
  const { state, nextAttemptTime, pauses } = operation.status;
  const action = actionsOn('operation', operation.name, 'OPERATOR');
  const permit = isPermit(operation);
  const steerable = state === 'PENDING' || state === 'RUNNING';
  const release = (request: Audit & { name: string }) => api.releaseOperation({ ...request, uid: operation.uid });
  return [
    state === 'FAILED' &&
      !permit &&
      action('Retry', api.retryOperation, 'It runs again from its first unfinished step, with fresh attempts.', {
        primary: true,
        dangerous: operation.status.disruptive,
      }),
    !hasEnded(state) &&
      nextAttemptTime !== undefined &&
      action('Retry', api.retryOperation, 'This skips the backoff. Budgets and freezes still apply.', { primary: true }),
    permit &&
      state === 'RUNNING' &&
      action('Release', release, 'This says that the holder is done and the target may be back in service.', { dangerous: true }),
    ...(steerable && !permit ? pauseActions(action, pauses, [api.pauseOperation, api.resumeOperation], pauseEffect) : []),
    steerable && action('Cancel', api.cancelOperation, `Its work is stopped, and it cannot be resumed. ${stays}`, { dangerous: true }),
    (state === 'STOPPING' || state === 'FINALIZING') &&
      action(
        'Abandon',
        api.abandonOperation,
        'It ends as failed without the backend’s word, so its work may still be running. The target stays out of service.',
        { dangerous: true },
      ),
  ];
}

export function rolloutActions({ name, status }: Rollout): (Action | false)[] {
  const action = actionsOn('rollout', name, 'OPERATOR');
  const steerable = !hasEnded(status.state) && status.state !== 'STOPPING';
  const retriable = (steerable || status.state === 'FAILED') && Boolean(status.counts?.failing || status.counts?.failed);
  return [
    retriable &&
      action('Retry', api.retryRollout, 'Failed operations run again with fresh attempts, and those in backoff skip it.', {
        primary: true,
        dangerous: Boolean(status.counts?.failed),
      }),
    ...(steerable ? pauseActions(action, status.pauses, [api.pauseRollout, api.resumeRollout], pauseEffect) : []),
    steerable &&
      action('Cancel', api.cancelRollout, `All its unfinished operations are cancelled, and it cannot be resumed. ${stays}`, {
        dangerous: true,
      }),
  ];
}

export function scheduleActions({ name, status }: Schedule): (Action | false)[] {
  return pauseActions(
    actionsOn('schedule', name, 'ADMIN'),
    status.pauses,
    [api.pauseSchedule, api.resumeSchedule],
    'It skips its times until you resume it.',
  );
}

export function restoreAction({ name, status }: Target): Action {
  const place = status.operation
    ? `, but operation ${status.operation} still holds it and is not stopped. Disruptive work keeps its place in the budgets until it ends`
    : ' and frees its place in its budgets';
  const effect = `This declares it back in service${place}. It touches no backend: a cordon or a power-off stays as it is.`;
  return actionsOn('target', name, 'ADMIN')('Restore', api.restoreTarget, effect, { dangerous: true, primary: !status.operation });
}

export function liftAction({ name }: Freeze): Action {
  return actionsOn('freeze', name, 'ADMIN')(
    'Lift',
    api.deleteFreeze,
    'The freeze is deleted, and work that it holds back may start at once.',
    { dangerous: true },
  );
}

export function freezeAction(selector: string): Action {
  return {
    label: 'Freeze',
    subject: 'targets',
    effect: 'No attempt starts on these targets, not even a remedy’s, until the freeze ends or is lifted.',
    role: 'ADMIN',
    dangerous: true,
    fields: (
      <>
        <label>
          Targets (a label selector, or * for all)
          <input name="selector" required defaultValue={selector || '*'} spellcheck={false} autocapitalize="off" />
        </label>
        <label>
          For
          <select name="hours">
            <option value="">until it is lifted</option>
            <option value="1">1 hour</option>
            <option value="4">4 hours</option>
            <option value="24">1 day</option>
            <option value="168">1 week</option>
          </select>
        </label>
        <label class="check">
          <input type="checkbox" name="stopRunning" /> Also interrupt running work, as a pause would
        </label>
      </>
    ),
    run: (audit, field) => {
      const endTime = field('hours') ? new Date(now() + Number(field('hours')) * hour).toISOString() : undefined;
      const spec = {
        selector: field('selector'),
        reason: audit.reason,
        endTime,
        blocksRemedies: true,
        stopRunning: field('stopRunning') !== '',
      };
      return api.createFreeze({ ...audit, freeze: { name: `freeze-${audit.requestId.slice(0, 6)}`, spec } });
    },
  };
}
