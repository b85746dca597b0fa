import { useEffect, useState } from 'preact/hooks';
import type { Session } from '../backend/dashboard/types.js';
import { errorMessage } from '../common/errors.js';
import { request, requestJson, sessionEvents } from './api.js';
import { hrefWith, type Route } from './route.js';
import { useListener } from './ui/use-listener.js';

interface SessionState {
  /** Undefined until the backend has answered, and null when signed out. */
  session?: Session | null;
  problem?: string;
}

interface SessionControl extends SessionState {
  signIn(token: string): Promise<void>;
  signOut(): Promise<void>;
}

export function useSession(route: Route): SessionControl {
  const [state, setState] = useState<SessionState>({});
  const settle = (answer: Promise<Session | null>): Promise<void> =>
    answer.then(
      (session) => setState({ session }),
      (error) => setState({ session: null, problem: errorMessage(error) }),
    );
  const signIn = (token: string): Promise<void> => settle(requestJson('session', { method: 'POST', body: { token } }));

  const linkToken = route.params.token;
  useEffect(() => {
    if (!linkToken) return;
    // Out of the address bar and the back button before anyone copies the link.
    location.replace(hrefWith(route, { token: undefined }));
    void signIn(linkToken);
  }, [linkToken]);
  useEffect(() => {
    if (!linkToken) void settle(requestJson('session'));
  }, []);
  useListener(sessionEvents, 'signed-out', () => {
    if (state.session) setState({ session: null, problem: 'Your token is no longer valid. Sign in again.' });
  });

  return { ...state, signIn, signOut: () => settle(request('session', { method: 'DELETE' }).then(() => null)) };
}
