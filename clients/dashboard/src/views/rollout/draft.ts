import type { Input, Rollout, Step } from '@upkeep/client';
import { words } from '../../core/format';

export type Values = Record<string, string | undefined>;

export interface Field {
  name: string;
  label: string;
  example?: string;
  required?: boolean;
  choices?: string[];
}

interface StepForm {
  fields: Field[];
  build?: (values: Values) => object;
}

const plain: StepForm = { fields: [] };

/** Splits a line at spaces, except inside double quotes. */
export const splitArguments = (line = '') => [...line.matchAll(/"([^"]*)"|\S+/g)].map(([whole, quoted]) => quoted ?? whole);

/** The steps that the form offers. Those with nested options are written in files. */
export const stepForms = {
  command: {
    fields: [
      { name: 'name', label: 'Command', example: 'upgrade', required: true },
      { name: 'args', label: 'Arguments', example: '--note "two words"' },
      { name: 'reboots', label: 'Reboots', choices: ['no', 'yes'] },
    ],
    build: ({ name, args, reboots }) => ({ name, args: splitArguments(args), expectReboot: reboots === 'yes' }),
  },
  sleep: { fields: [{ name: 'duration', label: 'Duration', example: '30s', required: true }] },
  webhook: {
    fields: [
      { name: 'backend', label: 'Backend', required: true },
      { name: 'job', label: 'Job', required: true },
    ],
  },
  scyllaCleanup: {
    fields: [{ name: 'keyspaces', label: 'Keyspaces', example: 'all' }],
    build: ({ keyspaces }) => ({ keyspaces: keyspaces?.match(/[^\s,]+/g) ?? [] }),
  },
  kubernetesDrain: plain,
  kubernetesCordon: plain,
  kubernetesUncordon: plain,
  kubernetesWaitReady: plain,
  kubernetesDeleteNode: plain,
  ironicPower: { fields: [{ name: 'state', label: 'State', choices: ['reboot', 'on', 'off'] }] },
  ironicClean: plain,
  ironicDeprovision: plain,
  retire: plain,
} satisfies Partial<Record<keyof Step, StepForm>>;

export interface StepDraft {
  action: keyof typeof stepForms;
  values: Values;
}

export interface Draft {
  values: Values;
  steps: StepDraft[];
  finally: StepDraft[];
}

function stepOf({ action, values }: StepDraft): Input<Step> {
  const { fields, build }: StepForm = stepForms[action];
  const given = Object.fromEntries(fields.map(({ name, choices }) => [name, values[name]?.trim() ?? choices?.[0]]));
  return { [action]: build?.(given) ?? given };
}

/** Says what a step would do, in what was typed. */
export function describeStep({ action, values }: StepDraft): string {
  const { fields }: StepForm = stepForms[action];
  const given = fields.map(({ name, label, choices }) => [label.toLowerCase(), values[name] ?? choices?.[0]]).filter(([, value]) => value);
  return words(action) + (given.length > 0 ? ` (${given.map((pair) => pair.join(': ')).join(', ')})` : '');
}

/** Gives the rollout that a draft describes. What is left blank takes the server's default. */
export function rolloutOf(draft: Draft, reason?: string): Input<Rollout> {
  const given: Values = Object.fromEntries(Object.entries(draft.values).map(([name, value = '']) => [name, value.trim() || undefined]));
  const { name, expectedDuration, ...spec } = given;
  return {
    name,
    spec: { ...spec, template: { steps: draft.steps.map(stepOf), finally: draft.finally.map(stepOf), expectedDuration, reason } },
  };
}
