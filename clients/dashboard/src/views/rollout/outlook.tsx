import type { Forecast } from '@upkeep/client';
import { duration, sentence } from '../../core/format';
import { Facts } from '../../ui/layout';
import { Reference } from '../../ui/links';
import { Mark } from '../../ui/marks';
import { Moment, Relative } from '../../ui/time';

const sources: Record<string, string> = {
  expectedDuration: 'as the rollout expects',
  steps: 'as its steps say',
  history: 'from earlier runs',
  default: 'a guess',
};

/** Says when a rollout would finish, and what that rests on. */
export function Outlook({ forecast }: { forecast: Forecast }) {
  const { finishTime, limitedBy, warnings } = forecast;
  const finish = finishTime && (
    <>
      <Moment time={finishTime} /> (<Relative time={finishTime} />)
    </>
  );
  return (
    <>
      <Facts
        of={{
          Finishes: finishTime ? finish : 'Not while things stay as they are',
          'Limited by': limitedBy && <Reference to={limitedBy} />,
          'Each target':
            forecast.duration && `${duration(forecast.duration)}, ${sources[forecast.durationSource] ?? forecast.durationSource}`,
        }}
      />
      {warnings.map((warning) => (
        <p key={warning} class="notice warn">
          <Mark tone="warn" />
          <span>{sentence(warning)}</span>
        </p>
      ))}
    </>
  );
}
