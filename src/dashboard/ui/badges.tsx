import type { ComponentChildren, VNode } from 'preact';
import type { Verdict } from '../../backend/diagnosis/types.js';
import type { Level } from '../../protocol/wire.js';
import { Icon } from './icon.js';

/** The four status colours, named after the verdicts. */
export type Tone = Verdict;

export const VERDICT_NAMES: Record<Verdict, string> = {
  healthy: 'Healthy',
  degraded: 'Degraded',
  down: 'Down',
  unknown: 'Unknown',
};

export function levelTone(level: Level): Tone {
  if (level === 'ERROR') return 'down';
  return level === 'WARN' ? 'degraded' : 'unknown';
}

export function Badge({ tone, children }: { tone: Tone | 'accent'; children: ComponentChildren }): VNode {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

/** Marks data that describes the present, on a page that shows a past range. */
export function PresentBadge(): VNode {
  return <Badge tone="accent">Now, not in this range</Badge>;
}

export function VerdictBadge({ verdict }: { verdict: Verdict }): VNode {
  return (
    <Badge tone={verdict}>
      <Icon name={verdict} />
      {VERDICT_NAMES[verdict]}
    </Badge>
  );
}
