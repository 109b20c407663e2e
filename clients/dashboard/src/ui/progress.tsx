import type { RolloutCounts } from '@upkeep/client';
import { number } from '../core/format';
import type { Tone } from '../core/looks';
import { Mark } from './marks';

function segments(counts: RolloutCounts): { tone: Tone; label: string; count: number }[] {
  return [
    { tone: 'ok', label: 'done', count: counts.succeeded },
    { tone: 'busy', label: 'running', count: counts.running },
    { tone: 'bad', label: 'failed', count: counts.failed },
    { tone: 'off', label: 'cancelled or gone', count: counts.cancelled + counts.gone },
    { tone: 'waiting', label: 'waiting', count: counts.pending },
  ];
}

export function ProgressBar({ counts }: { counts: RolloutCounts | undefined }) {
  const parts = counts ? segments(counts).filter((part) => part.count > 0) : [];
  return (
    <div class="bar" role="img" aria-label={parts.map((part) => `${part.count} ${part.label}`).join(', ') || 'no members yet'}>
      {parts.map((part) => (
        <span key={part.label} class={part.tone} style={{ flexGrow: part.count }} />
      ))}
    </div>
  );
}

export function ProgressLegend({ counts }: { counts: RolloutCounts }) {
  const retrying = { tone: 'warn' as const, label: 'failing, to be retried', count: counts.failing - counts.failed };
  return (
    <ul class="legend">
      {[...segments(counts), retrying]
        .filter((part) => part.count > 0)
        .map((part) => (
          <li key={part.label}>
            <Mark tone={part.tone} />
            <strong>{number(part.count)}</strong> {part.label}
          </li>
        ))}
    </ul>
  );
}

export const fraction = (counts: RolloutCounts | undefined) =>
  counts?.total ? `${number(counts.succeeded)} / ${number(counts.total)}` : '';
