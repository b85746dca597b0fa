import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TokenView } from '../../backend/api-types.js';
import { mcpConnectCommand, signInLink } from '../../backend/dashboard/sign-in-link.js';
import { ROOT_URL, request, requestJson } from '../api.js';
import { formatTime } from '../time.js';
import { Badge } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { CodeBlock } from '../ui/code-block.js';
import { Field, Form, type FormValues, MutationButton, Select } from '../ui/forms.js';
import { Loaded } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { List, Row } from './list.js';

const ROLES = { read: 'Read-only', admin: 'Admin' };

interface NewToken {
  id: string;
  token: string;
  mcpUrl: string;
}

export function Tokens(): VNode {
  const list = useResource<{ tokens: TokenView[] }>('tokens', 5000);
  const [made, setMade] = useState<NewToken | undefined>(undefined);
  async function create(values: FormValues, form: HTMLFormElement): Promise<void> {
    setMade(await requestJson('tokens', { method: 'POST', body: values }));
    form.reset();
    list.reload();
  }
  async function revoke(id: string): Promise<void> {
    await request(`tokens/${id}`, { method: 'DELETE' });
    if (made?.id === id) setMade(undefined);
    list.reload();
  }
  return (
    <>
      <Loaded resource={list}>
        {({ tokens }) => (
          <List title="Tokens for people and MCP clients" empty="No token yet.">
            {tokens.map(({ id, name, role, createdAt, builtIn, current, approvedBy }) => (
              <Row
                key={id}
                title={
                  <>
                    {name || 'Unnamed'}
                    <Badge tone={role === 'admin' ? 'degraded' : 'unknown'}>{ROLES[role]}</Badge>
                    {current && <Badge tone="healthy">Yours</Badge>}
                  </>
                }
                about={`${id}, made ${formatTime(createdAt, false)}.${builtIn ? ' The backend starts with it.' : ''}${approvedBy ? ` Approved by ${approvedBy}, and ends with it.` : ''}`}
                buttons={(mutation) =>
                  !builtIn && (
                    <MutationButton
                      mutation={mutation}
                      label="Revoke"
                      question={`Revoke ${name || id}? ${current ? 'You will be signed out.' : 'It stops working at once.'}`}
                      task={() => revoke(id)}
                    />
                  )
                }
              />
            ))}
          </List>
        )}
      </Loaded>
      <Card title="Make a token">
        <div class="card-body">
          <Form submitLabel="Make token" onSubmit={create}>
            <Field label="Name" name="name" placeholder="whose it is" maxLength={100} />
            <Select label="Role" name="role" options={ROLES} />
          </Form>
          {made && (
            <div class="stack" role="status">
              <p>The new token, shown only now:</p>
              <CodeBlock text={made.token} />
              <p>A link that signs in with it:</p>
              <CodeBlock text={signInLink(ROOT_URL.href, made.token)} />
              <p>To connect Claude Code (other MCP clients take the same URL and header):</p>
              <CodeBlock text={mcpConnectCommand(made.mcpUrl, made.token)} />
            </div>
          )}
        </div>
      </Card>
    </>
  );
}
