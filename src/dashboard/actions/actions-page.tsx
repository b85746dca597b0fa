import type { VNode } from 'preact';
import type { ActionView } from '../../backend/actions/view.js';
import { href } from '../route.js';
import { AdminOnly } from '../settings/admin-only.js';
import { List } from '../settings/list.js';
import { formatTime } from '../time.js';
import { Loaded } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { ActionCard, StateBadge, titleOf } from './action-card.js';

export function ActionsPage({ id, admin }: { id?: string; admin: boolean }): VNode {
  return <div class="stack actions">{id ? <OneAction key={id} id={id} admin={admin} /> : <AllActions />}</div>;
}

function OneAction({ id, admin }: { id: string; admin: boolean }): VNode {
  const resource = useResource<ActionView>(`actions/${encodeURIComponent(id)}`, 1000);
  return (
    <>
      <Loaded resource={resource}>
        {(action) => (
          <>
            <ActionCard action={action} admin={admin} reload={resource.reload} />
            {!admin && action.state === 'pending' && <AdminOnly />}
          </>
        )}
      </Loaded>
      <p>
        <a href="#/actions">All actions</a>
      </p>
    </>
  );
}

function AllActions(): VNode {
  return (
    <Loaded resource={useResource<{ actions: ActionView[] }>('actions', 5000)}>
      {({ actions }) => (
        <List title="Container actions" empty="None has been proposed. Ask your assistant to restart a container.">
          {actions.map((action) => (
            <li key={action.id} class="item">
              <p class="row spread">
                <a href={href(['actions', action.id])}>{titleOf(action)}</a>
                <StateBadge action={action} />
              </p>
              <p class="muted">
                {formatTime(action.proposedAt)}, proposed by {action.proposedBy}
                {action.decidedBy && `, decided by ${action.decidedBy}`}
              </p>
            </li>
          ))}
        </List>
      )}
    </Loaded>
  );
}
