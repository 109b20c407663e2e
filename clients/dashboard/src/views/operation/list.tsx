import type { OperationStatusState } from '@upkeep/client';
import { useLive } from '../../core/live';
import { param } from '../../core/route';
import { api } from '../../core/session';
import { ChoiceFilter, Pager, TextFilter } from '../../ui/filters';
import { Card, Loaded, Page } from '../../ui/layout';
import { OperationTable } from '../../ui/tables';

const states: OperationStatusState[] = ['PENDING', 'RUNNING', 'STOPPING', 'FINALIZING', 'SUCCEEDED', 'FAILED', 'CANCELLED'];
const choices = ['unfinished', ...states].map((state): [string, string] => [state.toLowerCase(), state.toLowerCase()]);

export function OperationsView() {
  const request = {
    state: states.find((state) => state === param('state').toUpperCase()),
    unfinished: param('state') === 'unfinished',
    target: param('target'),
    rollout: param('rollout'),
    pageToken: param('page'),
  };
  const page = useLive(JSON.stringify(request), (options) => api.listOperations({ ...request, newestFirst: true, pageSize: 50 }, options), {
    on: ['Operation'],
  });
  const filters = (
    <div class="filters">
      <ChoiceFilter name="state" label="State" choices={[['', 'any'], ...choices]} />
      <TextFilter name="target" label="Target" />
      <TextFilter name="rollout" label="Rollout" />
    </div>
  );
  const empty = Object.values(request).some(Boolean)
    ? 'None matches. Clear a filter to see more.'
    : 'There are none yet. Start one with upkeep run, or many with a rollout.';
  return (
    <Page title="Operations">
      <Card title="Newest first" tools={filters}>
        <Loaded from={page}>{({ operations }) => <OperationTable operations={operations} empty={empty} />}</Loaded>
        <Pager next={page.data?.nextPageToken ?? ''} />
      </Card>
    </Page>
  );
}
