import { createContext, type VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { DAY_MS, HOUR_MS } from '../../common/time.js';
import { request, serverPath } from '../api.js';
import { formatTime } from '../time.js';
import { Badge } from '../ui/badges.js';
import { MutationButton, useMutation } from '../ui/forms.js';
import { IconButton } from '../ui/icon.js';
import { Problem, Warning } from '../ui/states.js';

/** Milliseconds, and their names. */
export const MUTE_DURATIONS: [string, string][] = [
  [String(HOUR_MS), '1 hour'],
  [String(8 * HOUR_MS), '8 hours'],
  [String(DAY_MS), '1 day'],
  [String(7 * DAY_MS), '1 week'],
  ['', 'Until unmuted'],
];

export interface MuteView {
  /** Its target: a group's id, an incident's id or `all`. */
  group: string;
  title: string | null;
  until: number | null;
}

export function mute(serverName: string, target: string, forMs?: string): Promise<Response> {
  const body = { forMs: Number(forMs) || undefined };
  return request(serverPath(serverName, `alerts/mutes/${target}`), { method: 'PUT', body });
}

export function unmute(serverName: string, target: string): Promise<Response> {
  return request(serverPath(serverName, `alerts/mutes/${target}`), { method: 'DELETE' });
}

interface ServerMutes {
  name: string;
  admin: boolean;
  muted: MuteView[];
  reload(): void;
}

export const MuteContext = createContext<ServerMutes>({ name: '', admin: false, muted: [], reload(): void {} });

function useMute(target: string): MuteView | undefined {
  return useContext(MuteContext).muted.find(({ group }) => group === target);
}

const describeEnd = (until?: number | null): string => (until ? ` until ${formatTime(until, false)}` : '');

export function MutedBadge({ target }: { target: string }): VNode {
  return <Badge tone="unknown">Muted{describeEnd(useMute(target)?.until)}</Badge>;
}

interface MuteButtonProps {
  target: string;
  /** Follows "Mute" and "Unmute". */
  what?: string;
  /** For a mute that may have been made under another target, as that of an earlier outage of the same probe. */
  isMuted?: boolean;
  onChange?(): void;
}

/** For admins only. "Mute" opens the choice of how long. */
export function MuteButton({ target, what = '', isMuted, onChange }: MuteButtonProps): VNode | null {
  const { name, admin, reload } = useContext(MuteContext);
  const isListed = useMute(target) !== undefined;
  const [choosing, setChoosing] = useState(false);
  const mutation = useMutation();
  if (!admin) return null;
  const finish = (): void => {
    setChoosing(false);
    reload();
    onChange?.();
  };
  return (
    <div class={choosing || mutation.problem ? 'row mute open' : 'row mute'}>
      {(isMuted ?? isListed) ? (
        <MutationButton mutation={mutation} label={`Unmute ${what}`} task={() => unmute(name, target).then(finish)} />
      ) : (
        <button type="button" class="button" aria-expanded={choosing} onClick={() => setChoosing(!choosing)}>
          Mute {what}
        </button>
      )}
      {choosing && (
        <>
          {MUTE_DURATIONS.map(([forMs, label]) => (
            <MutationButton
              key={label}
              mutation={mutation}
              label={label}
              task={() => mute(name, target, forMs).then(finish)}
            />
          ))}
          <IconButton name="close" label="Cancel" onClick={() => setChoosing(false)} />
        </>
      )}
      {mutation.problem && <Problem>{mutation.problem}</Problem>}
    </div>
  );
}

/** Shown to every user, so that nobody mistakes a muted server for a healthy one. */
export function ServerMuteNotice(): VNode | null {
  const whole = useMute('all');
  if (!whole) return null;
  return (
    <Warning>Every alert of this server is muted{describeEnd(whole.until)}. Its incidents are still recorded.</Warning>
  );
}
