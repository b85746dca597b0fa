import { useEffect, useState } from 'preact/hooks';
import type { Session } from '../backend/dashboard/types.js';
import { errorMessage } from '../common/errors.js';
import { request, requestJson, sessionEvents } from './api.js';
import { type Route, removeParam } from './route.js';
import { useListener } from './ui/use-listener.js';
import { poll } from './use-resource.js';

/** A page that fetches nothing more must still close when its token is revoked, or another tab signs out. */
const CHECK_MS = 3000;

interface SessionState {
  /** Undefined until the backend has answered, and null when signed out. */
  session?: Session | null;
  /** Why the last sign-in or sign-out failed. */
  problem?: string;
  /** Why the backend could not be asked. */
  unreachable?: string;
  /** The session ended, and not from this tab. */
  endedElsewhere?: boolean;
}

export interface SessionControl extends SessionState {
  signIn(token: string): Promise<void>;
  signOut(): Promise<void>;
  dismissProblem(): void;
}

export function useSession(route: Route): SessionControl {
  const linkToken = route.params.token;
  const [state, setState] = useState<SessionState>({});
  const [isChanging, setChanging] = useState(Boolean(linkToken));
  const [refusals, setRefusals] = useState(0);

  /** A failure leaves the cookie as it was, and so the session too. */
  async function change(call: () => Promise<Session | null>, describe: (cause: string) => string): Promise<void> {
    setChanging(true);
    await call().then(
      (session) => setState({ session }),
      (error) => setState((old) => ({ ...old, problem: describe(errorMessage(error)) })),
    );
    setChanging(false);
  }
  const post = (token: string) => (): Promise<Session> => requestJson('session', { method: 'POST', body: { token } });

  useEffect(() => {
    if (!linkToken) return;
    // Out of the address bar and the back button before anyone copies the link.
    removeParam('token');
    void change(post(linkToken), (cause) => `The link did not sign you in. ${cause}`);
  }, [linkToken]);

  useListener(sessionEvents, 'refused', () => setRefusals((count) => count + 1));
  useEffect(() => {
    if (isChanging) return;
    return poll(async (signal) => {
      try {
        const session = await requestJson<Session | null>('session', { signal });
        setState((old) => {
          if (old.session && !session) return { session, endedElsewhere: true };
          return old.session === null && session ? { session } : { ...old, session, unreachable: undefined };
        });
      } catch (error) {
        if (!signal.aborted) setState((old) => ({ ...old, unreachable: errorMessage(error) }));
      }
      return CHECK_MS;
    });
  }, [isChanging, refusals]);

  return {
    ...state,
    signIn: (token) => change(post(token), (cause) => cause),
    signOut: () =>
      change(
        () => request('session', { method: 'DELETE' }).then(() => null),
        (cause) => `Signing out failed. ${cause}`,
      ),
    dismissProblem: () => setState((old) => ({ ...old, problem: undefined })),
  };
}
