import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Session } from '../../backend/dashboard/types.js';
import { requestJson, serverPath } from '../api.js';
import { href } from '../route.js';
import { AdminOnly } from '../settings/admin-only.js';
import { Card } from '../ui/card.js';
import { Field, Form, MutationButton, useMutation } from '../ui/forms.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { Loaded, Problem } from '../ui/states.js';
import { type Resource, useResource } from '../use-resource.js';

export interface RegisteredServers {
  servers: { serverName: string; lastContactAt: number | null }[];
}

/** It holds a token, so it is kept in memory only, until the user leaves `#/add`. */
interface Guide {
  serverName: string;
  guide: string;
  /** The server's last contact when the token was made. */
  contactBefore: number | null;
}

/** `#/add` registers a server, and `#/add/NAME` is its set-up guide. */
export function AddServerPage({ name, session }: { name?: string; session: Session }): VNode {
  const list = useResource<RegisteredServers>('servers', 2000);
  const [guide, setGuide] = useState<Guide | undefined>(undefined);
  if (name === undefined)
    return <NewServer list={list} admin={session.admin} hasAdded={Boolean(guide)} onAdded={setGuide} />;
  return (
    <div class="stack narrow">
      <h1>Connect {name}</h1>
      {!session.admin && <AdminOnly />}
      {session.admin && guide?.serverName === name && <GuideCard guide={guide} list={list} />}
      {session.admin && guide?.serverName !== name && (
        <Loaded resource={list}>{({ servers }) => <NewToken name={name} servers={servers} onMade={setGuide} />}</Loaded>
      )}
    </div>
  );
}

interface NewServerProps {
  list: Resource<RegisteredServers>;
  admin: boolean;
  onAdded(guide: Guide): void;
  hasAdded: boolean;
}

function NewServer({ list, admin, hasAdded, onAdded }: NewServerProps): VNode {
  const isEmpty = !hasAdded && list.data?.servers.length === 0;
  const wasEmpty = useRef(false);
  const isAdding = useRef(false);
  // If the first server is registered from the command line meanwhile, go to the list of servers.
  useEffect(() => {
    if (wasEmpty.current && list.data && !isEmpty && !isAdding.current) location.replace('#/');
    wasEmpty.current = isEmpty;
  }, [isEmpty]);

  async function add(serverName: string): Promise<void> {
    isAdding.current = true;
    try {
      onAdded({
        ...(await requestJson<Guide>('servers', { method: 'POST', body: { serverName } })),
        contactBefore: null,
      });
    } catch (error) {
      isAdding.current = false;
      throw error;
    }
    list.reload();
    location.assign(href(['add', serverName]));
  }

  const waiting = list.data?.servers.filter(({ lastContactAt }) => lastContactAt === null) ?? [];
  return (
    <div class="stack narrow">
      <h1>{isEmpty ? 'Add your first server' : 'Add a server'}</h1>
      <p class="muted">
        A server is one app with a forwarder beside it. Name it, and you get its token and the files to paste.
      </p>
      {admin ? (
        <div class="card padded">
          <Form submitLabel="Add server" onSubmit={({ serverName = '' }) => add(serverName.trim())}>
            <Field label="Server name" name="serverName" placeholder="shop-api" required wide />
          </Form>
        </div>
      ) : (
        <AdminOnly />
      )}
      {admin &&
        waiting.map(({ serverName }) => (
          <p key={serverName}>
            {serverName} has sent nothing yet. <a href={href(['add', serverName])}>Open its set-up guide</a>
          </p>
        ))}
    </div>
  );
}

function NewToken({ name, servers, onMade }: RegisteredServers & { name: string; onMade(guide: Guide): void }): VNode {
  const mutation = useMutation();
  const server = servers.find(({ serverName }) => serverName === name);
  if (!server) return <Problem>No server has this name.</Problem>;
  async function rotate(): Promise<void> {
    const made = await requestJson<Guide>(serverPath(name, 'token'), { method: 'POST', body: {} });
    const latest = await requestJson<RegisteredServers>('servers').catch(() => ({ servers }));
    onMade({
      ...made,
      contactBefore: latest.servers.find(({ serverName }) => serverName === name)?.lastContactAt ?? null,
    });
  }
  return (
    <Card title="The guide comes with a new token">
      <div class="card-body">
        <p>
          A token is shown only once. A new one replaces the old at once
          {server.lastContactAt === null ? '.' : ', and the forwarder keeps its data until you give it the new one.'}
        </p>
        {mutation.problem && <Problem>{mutation.problem}</Problem>}
        <div>
          <MutationButton mutation={mutation} label="Make a new token and show the guide" task={rotate} />
        </div>
      </div>
    </Card>
  );
}

function GuideCard({ guide, list }: { guide: Guide; list: Resource<RegisteredServers> }): VNode {
  const { serverName, contactBefore } = guide;
  const lastContactAt = list.data?.servers.find((server) => server.serverName === serverName)?.lastContactAt;
  const connected = (lastContactAt ?? 0) > (contactBefore ?? 0);
  return (
    <>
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
        <Markdown text={guide.guide} />
      </div>
    </>
  );
}
