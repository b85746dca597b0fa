import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Logo } from './top-bar.js';
import { Problem } from './ui/states.js';

export function SignIn({ problem, signIn }: { problem?: string; signIn(token: string): Promise<void> }): VNode {
  const [token, setToken] = useState('');
  const [busy, setBusy] = useState(false);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setBusy(true);
    await signIn(token);
    setBusy(false);
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Logo />
        <h1>Sign in to Server Doctor</h1>
        <label class="field">
          Admin or read-only token
          <input
            type="password"
            autocomplete="current-password"
            required
            value={token}
            onInput={(event) => setToken(event.currentTarget.value)}
          />
        </label>
        {problem && <Problem>{problem}</Problem>}
        <button type="submit" class="button primary" disabled={busy}>
          Sign in
        </button>
        <p class="muted">
          No token? On the backend's machine, run <code>server-doctor-forwarder token create</code>
        </p>
      </form>
    </main>
  );
}
