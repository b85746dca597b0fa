import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Thresholds } from '../../backend/incidents/thresholds.js';
import { formatAgo } from '../../common/format.js';
import { request, serverPath } from '../api.js';
import { href } from '../route.js';
import type { RegisteredServers } from '../servers/add-server.js';
import { Field, Form, type FormValues, MutationButton } from '../ui/forms.js';
import { Done, Loaded, Problem } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { List, Row } from './list.js';

const THRESHOLDS: Record<keyof Thresholds, { label: string; hint?: string; min: number; max: number; step?: 'any' }> = {
  cpuPercent: { label: 'CPU above (%)', hint: '100 never alerts', min: 1, max: 100, step: 'any' },
  memoryPercent: { label: 'Memory above (%)', min: 1, max: 100, step: 'any' },
  diskPercent: { label: 'Disk above (%)', min: 1, max: 100, step: 'any' },
  samples: { label: 'Samples in a row', hint: 'of CPU or memory', min: 1, max: 360 },
  healthFailures: { label: 'Failed checks in a row', min: 1, max: 360 },
  silenceSeconds: { label: 'Silent for (seconds)', min: 30, max: 30 * 86_400, step: 'any' },
};

const byName = new Intl.Collator('en', { numeric: true });

export function Servers(): VNode {
  const list = useResource<RegisteredServers>('servers', 5000);
  return (
    <Loaded resource={list}>
      {({ servers }) => (
        <List title="Thresholds and ingest tokens" empty="No server yet.">
          {servers
            .toSorted((a, b) => byName.compare(a.serverName, b.serverName))
            .map((server) => (
              <ServerRow key={server.serverName} {...server} reload={list.reload} />
            ))}
        </List>
      )}
    </Loaded>
  );
}

function ServerRow({
  serverName,
  lastContactAt,
  reload,
}: RegisteredServers['servers'][number] & { reload(): void }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <Row
      title={<a href={href(['servers', serverName])}>{serverName}</a>}
      about={lastContactAt === null ? 'Waiting for its first data' : `Last contact ${formatAgo(lastContactAt)}`}
      buttons={(mutation) => (
        <>
          <button type="button" class="button" aria-expanded={open} onClick={() => setOpen(!open)}>
            Thresholds
          </button>
          <a class="button" href={href(['add', serverName])}>
            New token
          </a>
          <MutationButton
            mutation={mutation}
            label="Remove"
            question={`Remove ${serverName} and delete all its data? This cannot be undone.`}
            task={() => request(`servers/${encodeURIComponent(serverName)}`, { method: 'DELETE' }).then(reload)}
          />
        </>
      )}
    >
      {open && <ThresholdsForm serverName={serverName} />}
    </Row>
  );
}

function ThresholdsForm({ serverName }: { serverName: string }): VNode {
  const status = useResource<{ thresholds: Thresholds; problem: string | null }>(serverPath(serverName, 'alerts'));
  const [isSaved, setSaved] = useState(false);
  async function save(values: FormValues): Promise<void> {
    setSaved(false);
    const body = Object.fromEntries(
      Object.keys(THRESHOLDS).map((name) => [name, values[name] ? Number(values[name]) : null]),
    );
    await request(serverPath(serverName, 'alerts/thresholds'), { method: 'PATCH', body });
    setSaved(true);
    status.reload();
  }
  return (
    <Loaded resource={status}>
      {({ thresholds, problem }) => (
        <>
          {problem && <Problem>{problem}</Problem>}
          {/* The key redraws the fields with what was saved. */}
          <Form
            key={status.data}
            submitLabel="Save"
            onSubmit={save}
            secondary={{ label: 'Use the defaults', onClick: () => save({}) }}
          >
            {Object.entries(THRESHOLDS).map(([name, field]) => (
              <Field
                key={name}
                name={name}
                type="number"
                defaultValue={thresholds[name as keyof Thresholds]}
                {...field}
              />
            ))}
          </Form>
          {isSaved && <Done>Saved.</Done>}
        </>
      )}
    </Loaded>
  );
}
