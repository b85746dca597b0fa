import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ConsentAnswer, ConsentRequest } from '../backend/oauth/types.js';
import { requestJson } from './api.js';
import { Logo } from './top-bar.js';
import { useMutation } from './ui/forms.js';
import { Loaded, Problem } from './ui/states.js';
import { useResource } from './use-resource.js';

/** So that a double-click begun on another site's window cannot end on Allow. */
const ARM_MS = 700;

/** Asks whether an OAuth client may read. `request` is the query that the client sent to /oauth/authorize. */
export function ConsentPage({ request = '' }: { request?: string }): VNode {
  const path = `oauth/consent?${new URLSearchParams(request)}`;
  return (
    <main class="sign-in">
      <Consent key={path} path={path} />
    </main>
  );
}

function Consent({ path }: { path: string }): VNode {
  const resource = useResource<ConsentRequest>(path);
  return <Loaded resource={resource}>{(consent) => <Question consent={consent} path={path} />}</Loaded>;
}

function Question({ consent, path }: { consent: ConsentRequest; path: string }): VNode {
  const { clientName, publisher, returnHost, isLocal } = consent;
  const { busy, problem, run } = useMutation();
  const isArmed = useArmed();
  const answer = (allow: boolean): Promise<void> =>
    run(async () => {
      const { redirectTo } = await requestJson<ConsentAnswer>(path, { method: 'POST', body: { allow } });
      location.replace(redirectTo);
      // Stays busy while the browser leaves, so that a second click makes no second grant.
      await new Promise(() => {});
    });
  return (
    <div class="card">
      <Logo />
      <h1>
        Let <bdi>{clientName}</bdi> read your servers?
      </h1>
      <p>
        Access goes to <strong>{returnHost}</strong>
        {isLocal ? ', a program on your own computer.' : ', where you return next.'}{' '}
        {publisher ? `The name is published by ${publisher}.` : 'The client chose its name, and nobody has checked it.'}
      </p>
      <p>It can read the logs, metrics and incidents of every server. It can change nothing by itself.</p>
      <p class="muted">
        Allow this only if you have just asked to connect it. An admin can revoke its access, which also ends with the
        token that you signed in with.
      </p>
      {problem && <Problem>{problem}</Problem>}
      <div class="row">
        <button type="button" class="button primary" disabled={busy || !isArmed} onClick={() => answer(true)}>
          Allow
        </button>
        <button type="button" class="button" disabled={busy} onClick={() => answer(false)}>
          Deny
        </button>
      </div>
    </div>
  );
}

/** True once the page has had the focus for a moment. */
function useArmed(): boolean {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    let timer: number | undefined;
    const restart = (): void => {
      clearTimeout(timer);
      setArmed(false);
      if (document.hasFocus()) timer = setTimeout(() => setArmed(true), ARM_MS);
    };
    const unmounted = new AbortController();
    for (const type of ['focus', 'blur']) addEventListener(type, restart, { signal: unmounted.signal });
    restart();
    return () => unmounted.abort();
  }, []);
  return isArmed;
}
