import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type ActionView, isOpen } from '../../backend/actions/view.js';
import { useResource } from '../use-resource.js';
import { ActionCard } from './action-card.js';

/** The cards of the chat panel: what is open, and the outcome of what was. `turns` counts the questions so far. */
export function ProposedActions({ turns, busy }: { turns: number; busy: boolean }): VNode | null {
  /** For each action, the turn in which it was last seen open. The next question clears its outcome. */
  const seenOpen = useRef(new Map<string, number>()).current;
  const end = useRef<HTMLDivElement>(null);
  const [hasOpen, setHasOpen] = useState(false);
  const { data, reload } = useResource<{ actions: ActionView[] }>('actions', busy || hasOpen ? 1000 : undefined);
  const all = data?.actions ?? [];
  useEffect(() => setHasOpen(all.some(isOpen)), [data]);
  for (const { id } of all.filter(isOpen)) seenOpen.set(id, turns);
  // Oldest first, so that a new card never takes the place of one that is about to be clicked.
  const shown = all.filter(({ id }) => seenOpen.get(id) === turns).reverse();
  const hasCards = shown.length > 0;
  useEffect(() => void end.current?.scrollIntoView({ block: 'nearest' }), [hasCards]);
  return hasCards ? (
    <div ref={end} class="stack actions">
      {shown.map((action) => (
        <ActionCard key={action.id} action={action} admin reload={reload} />
      ))}
    </div>
  ) : null;
}
