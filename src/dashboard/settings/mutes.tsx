import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { clip } from '../../common/format.js';
import { serverPath } from '../api.js';
import { MUTE_DURATIONS, type MuteView, mute, unmute } from '../server/mute.js';
import type { RegisteredServers } from '../servers/add-server.js';
import { formatTime } from '../time.js';
import { Card } from '../ui/card.js';
import { Form, type FormValues, MutationButton, Select } from '../ui/forms.js';
import { Loaded } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { List, Row } from './list.js';

const WHOLE_SERVER = 'Every alert of this server';

export function Mutes(): VNode {
  const list = useResource<{ mutes: (MuteView & { serverName: string })[] }>('mutes', 5000);
  const names = useResource<RegisteredServers>('servers').data?.servers.map(({ serverName }) => serverName) ?? [];
  return (
    <>
      <Loaded resource={list}>
        {({ mutes }) => (
          <List title="Muted" empty="Nothing is muted. What you mute is still recorded, and raises no alert.">
            {mutes.map(({ serverName, group, title, until }) => (
              <Row
                key={`${serverName} ${group}`}
                title={serverName}
                about={`${group === 'all' ? WHOLE_SERVER : (title ?? group)}, until ${until ? formatTime(until, false) : 'unmuted'}`}
                buttons={(mutation) => (
                  <MutationButton
                    mutation={mutation}
                    label="Unmute"
                    task={() => unmute(serverName, group).then(list.reload)}
                  />
                )}
              />
            ))}
          </List>
        )}
      </Loaded>
      {names.length > 0 && <NewMute names={names} onMuted={list.reload} />}
    </>
  );
}

function NewMute({ names, onMuted }: { names: string[]; onMuted(): void }): VNode {
  const [serverName, setServerName] = useState(names[0] as string);
  const status = useResource<{ open: { id: number; summary: string; title: string | null }[] }>(
    serverPath(serverName, 'alerts'),
  );
  const open = status.loading ? [] : (status.data?.open ?? []);
  const targets = open.map(({ id, summary, title }): [string, string] => [String(id), clip(title ?? summary, 80)]);
  async function submit({ target = '', forMs }: FormValues): Promise<void> {
    await mute(serverName, target, forMs);
    onMuted();
  }
  return (
    <Card title="Mute a server, or one of its open incidents">
      <div class="card-body">
        <Form submitLabel="Mute" onSubmit={submit}>
          <Select label="Server" options={names.map((name) => [name, name])} onChange={setServerName} />
          <Select label="What" name="target" options={[['all', WHOLE_SERVER], ...targets]} />
          <Select label="For" name="forMs" options={MUTE_DURATIONS} />
        </Form>
      </div>
    </Card>
  );
}
