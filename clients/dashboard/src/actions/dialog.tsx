import { signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { announce, stale } from '../core/connection';
import { messageOf } from '../core/format';
import { route } from '../core/route';
import { hasRole, noticeSignOut, type Role } from '../core/session';
import { Problem } from '../ui/layout';

/** What every write tells the audit log, and what makes its repeat safe. */
export interface Audit {
  reason: string;
  requestId: string;
}

export interface Action {
  label: string;
  /** What it is done to, such as `rollout kernel`. */
  subject: string;
  /** What will happen. */
  effect: ComponentChildren;
  role: Role;
  /** It cannot be confirmed without a reason. */
  dangerous?: boolean;
  primary?: boolean;
  fields?: ComponentChildren;
  run: (audit: Audit, field: (name: string) => string) => Promise<unknown>;
}

// The dialog is kept apart from its button, which a live change can remove while somebody is typing a reason.
const asked = signal<{ action: Action; requestId: string } | undefined>(undefined);

function forget(requestId: string): void {
  if (asked.peek()?.requestId === requestId) asked.value = undefined;
}

export const outcome = signal('');

// crypto.randomUUID is missing on a page that is served without TLS.
const newRequestId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((word) => word.toString(36)).join('');

export function ActionButton({ action }: { action: Action }) {
  if (!hasRole(action.role)) return null;
  return (
    <button
      type="button"
      class={action.primary ? 'primary' : ''}
      disabled={stale.value}
      onClick={() => (asked.value = { action, requestId: newRequestId() })}
    >
      {action.label}
    </button>
  );
}

export function ActionButtons({ actions }: { actions: (Action | false)[] }) {
  return <>{actions.map((action) => action && <ActionButton key={action.label} action={action} />)}</>;
}

export function ActionDialog() {
  return asked.value ? <Confirmation key={asked.value.requestId} {...asked.value} /> : null;
}

function Confirmation({ action, requestId }: { action: Action; requestId: string }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [progress, setProgress] = useState<{ busy?: boolean; error?: unknown }>({});
  const page = `${route.value.section}/${route.value.name}`;
  useLayoutEffect(() => {
    dialog.current?.showModal();
    return () => forget(requestId);
  }, [requestId]);
  // Over another resource's page, as after the browser's Back, it would seem to be about that one.
  useLayoutEffect(() => () => dialog.current?.close(), [page]);
  const title = `${action.label} ${action.subject}`;

  async function confirm(form: FormData) {
    const field = (name: string) => ((form.get(name) as string | null) ?? '').trim();
    setProgress({ busy: true });
    try {
      await action.run({ reason: field('reason'), requestId }, field);
      dialog.current?.close();
      forget(requestId);
      outcome.value = `${title}: accepted`;
      announce();
    } catch (error) {
      noticeSignOut(error);
      setProgress({ error });
      if (!dialog.current) outcome.value = `${title} failed: ${messageOf(error)}`;
      else if (!dialog.current.open) dialog.current.showModal();
    }
  }

  // Closing does not take a request back, so the dialog is kept to show a refusal.
  function onClose() {
    if (!progress.busy && !dialog.current?.open) forget(requestId);
  }

  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={onClose}>
      <form
        class="form"
        onSubmit={(event) => {
          event.preventDefault();
          void confirm(new FormData(event.currentTarget));
        }}
      >
        <h2 id="dialog-title">{title}?</h2>
        <p>{action.effect}</p>
        {action.fields}
        <label>
          Reason{action.dangerous ? '' : ' (optional)'}
          <input
            name="reason"
            required={action.dangerous}
            pattern=".*\S.*"
            maxLength={2000}
            autocomplete="off"
            placeholder="For the audit log"
          />
        </label>
        {progress.error !== undefined && <Problem error={progress.error} />}
        {stale.value && <p class="muted">There is no connection to the server. You can confirm once it is back.</p>}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Go back
          </button>
          <button class={action.dangerous ? 'danger' : 'primary'} disabled={progress.busy === true || stale.value}>
            {action.label} {action.subject.split(' ')[0]}
          </button>
        </div>
      </form>
    </dialog>
  );
}
