import type { Look, Tone } from '../core/looks';

/** A shape that always stands beside words that say the same. */
export const Mark = ({ tone }: { tone: Tone }) => <i class={`mark ${tone}`} aria-hidden="true" />;

export const State = ({ look }: { look: Look }) => (
  <span class="state">
    <Mark tone={look.tone} />
    {look.label}
  </span>
);

export const Badge = ({ look }: { look: Look }) => (
  <span class={`badge ${look.tone}`}>
    <Mark tone={look.tone} />
    {look.label}
  </span>
);
