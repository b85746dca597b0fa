import type { VNode } from 'preact';
import type { DashboardStatus } from '../backend/api-types.js';
import { Logo } from './top-bar.js';
import { Command } from './ui/command.js';
import { Field, Form } from './ui/forms.js';
import { Problem } from './ui/states.js';
import type { SessionControl } from './use-session.js';

export function SignIn({ control, status }: { control: SessionControl; status?: DashboardStatus }): VNode {
  const problem = control.problem ?? control.unreachable ?? whySignedOut(control, status);
  return (
    <main class="sign-in">
      <div class="card">
        <Logo />
        <h1>Sign in to Server Doctor</h1>
        <Form submitLabel="Sign in" onSubmit={({ token = '' }) => control.signIn(token)}>
          <Field
            label="Admin or read-only token"
            name="token"
            type="password"
            autocomplete="current-password"
            required
            wide
          />
        </Form>
        {problem && <Problem>{problem}</Problem>}
        <p class="muted">
          {status?.command === null
            ? 'No token? Ask an admin for one, or run the "Sign in" command that the backend prints when it starts.'
            : "No token? On the backend's machine, run:"}
        </p>
        <Command words="token create --admin" />
      </div>
    </main>
  );
}

function whySignedOut({ endedElsewhere }: SessionControl, status?: DashboardStatus): string | undefined {
  if (status?.revoked) return 'Your token is no longer valid. Sign in again.';
  return status && endedElsewhere ? 'You have been signed out, perhaps in another tab.' : undefined;
}
