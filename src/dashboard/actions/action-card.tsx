import type { VNode } from 'preact';
import { type ActionView, describeState } from '../../backend/actions/view.js';
import { requestJson } from '../api.js';
import { href } from '../route.js';
import { formatTime } from '../time.js';
import { Badge, type Tone } from '../ui/badges.js';
import { Card, Facts } from '../ui/card.js';
import { MutationButton, useMutation } from '../ui/forms.js';
import { Problem } from '../ui/states.js';

const VERBS: Record<ActionView['action'], string> = { start: 'Start', stop: 'Stop', restart: 'Restart' };

const BADGES: Record<ActionView['state'], [string, Tone | 'accent']> = {
  pending: ['Needs approval', 'accent'],
  approved: ['Approved', 'accent'],
  running: ['Running', 'accent'],
  succeeded: ['Done', 'healthy'],
  failed: ['Failed', 'down'],
  unknown: ['Outcome unknown', 'degraded'],
  denied: ['Denied', 'unknown'],
  expired: ['Expired', 'unknown'],
};

export function titleOf({ action, container, serverName }: ActionView): string {
  return `${VERBS[action]} ${container} on ${serverName}`;
}

export function StateBadge({ action: { state } }: { action: ActionView }): VNode {
  const [label, tone] = BADGES[state];
  return <Badge tone={tone}>{label}</Badge>;
}

/** All that an admin needs to decide. It shows the stored proposal, never what a model says about it. */
export function ActionCard({ action, admin, reload }: { action: ActionView; admin: boolean; reload(): void }): VNode {
  const { id, serverName, container, state, reason, message, expiresAt } = action;
  const { proposedBy, proposedAt, decidedBy, decidedAt } = action;
  const deciding = useMutation();
  const decide = (decision: string) => (): Promise<unknown> =>
    requestJson(`actions/${id}/${decision}`, { method: 'POST' }).finally(reload);
  const facts = {
    Server: <a href={href(['servers', serverName])}>{serverName}</a>,
    Container: container,
    [`Proposed at ${formatTime(proposedAt)} by`]: proposedBy,
    ...(decidedAt && { [`${state === 'denied' ? 'Denied' : 'Approved'} at ${formatTime(decidedAt)} by`]: decidedBy }),
    ...(expiresAt && { Expires: formatTime(expiresAt) }),
  };
  return (
    <Card title={titleOf(action)} aside={<StateBadge action={action} />}>
      <div class="card-body">
        <Facts facts={facts} />
        <div>
          <p class="muted">The model's reason. A log line can mislead a model, so check it.</p>
          <blockquote class="reason">{reason}</blockquote>
        </div>
        <p role="status">{`${describeState(action)}${message ? `: ${message}` : ''}.`}</p>
        {deciding.problem && <Problem>{deciding.problem}</Problem>}
        {admin && state === 'pending' && (
          <div class="row">
            <button
              type="button"
              class="button primary"
              disabled={deciding.busy}
              onClick={() => deciding.run(decide('approve'))}
            >
              Approve {action.action}
            </button>
            <MutationButton mutation={deciding} label="Deny" task={decide('deny')} />
          </div>
        )}
      </div>
    </Card>
  );
}
