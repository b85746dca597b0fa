import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ServerList, Session } from '../../backend/dashboard/types.js';
import { errorMessage } from '../../common/errors.js';
import { requestJson } from '../api.js';
import { href } from '../route.js';
import { Card } from '../ui/card.js';
import { CodeBlock } from '../ui/code-block.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { Problem } from '../ui/states.js';
import { useResource } from '../use-resource.js';

interface Registration {
  serverName: string;
  guide: string;
}

export function AddServerPage({ session }: { session: Session }): VNode {
  const [added, setAdded] = useState<Registration | undefined>(undefined);
  const first = useResource<ServerList>('overview').data?.servers.length === 0;
  if (added) return <Guide {...added} />;
  return (
    <div class="stack narrow">
      <h1>{first ? 'Add your first server' : 'Add a server'}</h1>
      <p class="muted">
        A server is one app with a forwarder beside it. Name it, and you get its token and the files to paste.
      </p>
      {session.admin ? (
        <NameForm onAdded={setAdded} />
      ) : (
        <Card title="This needs the admin token">
          <div class="card-body">
            <p>Yours is read-only. On the backend's machine, run:</p>
            <CodeBlock text="server-doctor-forwarder register shop-api" />
          </div>
        </Card>
      )}
    </div>
  );
}

function NameForm({ onAdded }: { onAdded(registration: Registration): void }): VNode {
  const [name, setName] = useState('');
  const [problem, setProblem] = useState('');
  const [busy, setBusy] = useState(false);
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    setBusy(true);
    try {
      onAdded(await requestJson('servers', { method: 'POST', body: { serverName: name.trim() } }));
    } catch (error) {
      setProblem(errorMessage(error));
      setBusy(false);
    }
  };
  return (
    <>
      <form class="card add-server" onSubmit={submit}>
        <label class="field">
          Server name
          <input
            required
            placeholder="shop-api"
            autocapitalize="off"
            spellcheck={false}
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
        </label>
        <button type="submit" class="button primary" disabled={busy}>
          Add server
        </button>
      </form>
      {problem && <Problem>{problem}</Problem>}
    </>
  );
}

function Guide({ serverName, guide }: Registration): VNode {
  const list = useResource<ServerList>('overview', 2000);
  const connected = list.data?.servers.some(({ name, lastContactAt }) => name === serverName && lastContactAt !== null);
  return (
    <div class="stack narrow">
      <h1>Connect {serverName}</h1>
      <p class={`notice sticky tone-${connected ? 'healthy' : 'accent'}`} role="status">
        {connected ? <Icon name="healthy" /> : <i class="spinner" />}
        {connected ? (
          <span>
            Data is arriving. <a href={href(['servers', serverName])}>Open {serverName}</a>
          </span>
        ) : (
          <span>Waiting for the first data. The token below is shown only this once.</span>
        )}
      </p>
      {list.error && <Problem>{list.error.message}</Problem>}
      <div class="card guide">
        <Markdown text={guide} />
      </div>
    </div>
  );
}
