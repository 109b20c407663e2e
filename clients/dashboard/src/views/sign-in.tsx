import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { rememberRoute } from '../core/route';
import { api, checkSession } from '../core/session';
import logo from '../logo.svg?no-inline';
import { Problem } from '../ui/layout';

function Door({ children }: { children: ComponentChildren }) {
  return (
    <main class="door">
      <h1 class="brand">
        <img src={logo} alt="" /> upkeep
      </h1>
      {children}
    </main>
  );
}

export function Waiting({ problem }: { problem: string | undefined }) {
  return problem === undefined ? null : (
    <Door>
      <Problem error={`${problem}. Trying again…`} />
    </Door>
  );
}

export function SignIn({ ended }: { ended: boolean }) {
  const [oidc, setOidc] = useState(false);
  const [error, setError] = useState<unknown>();
  const problem = error ?? (ended ? 'Your session has ended. Sign in again.' : undefined);
  useEffect(() => {
    document.title = 'Sign in · upkeep';
    api.authConfig().then((config) => setOidc(config.oidc), setError);
  }, []);
  return (
    <Door>
      <form
        class="card form"
        onSubmit={(event) => {
          event.preventDefault();
          api.signIn(new FormData(event.currentTarget).get('token') as string).then(checkSession, setError);
        }}
      >
        {oidc && (
          <a class="button primary" href="/auth/oidc/login" onClick={rememberRoute}>
            Sign in with single sign-on
          </a>
        )}
        <label>
          Token
          <input name="token" type="password" required autofocus autocomplete="current-password" />
        </label>
        {problem !== undefined && <Problem error={problem} />}
        <button class={oidc ? '' : 'primary'}>Sign in</button>
        <p class="muted">
          The first token is in the file <code>bootstrap-token</code> in the server’s data folder. An admin makes more with{' '}
          <code>upkeep token create</code>.
        </p>
      </form>
    </Door>
  );
}
