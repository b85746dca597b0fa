import type { VNode } from 'preact';
import { useState } from 'preact/hooks';

/** The first `count` items, and a button that shows the rest for as long as there are more. */
export function useShowMore<Item>(items: Item[], count: number): [shown: Item[], button: VNode | null] {
  const [expanded, setExpanded] = useState(false);
  if (expanded || items.length <= count) return [items, null];
  return [
    items.slice(0, count),
    <MoreButton key="more" onClick={() => setExpanded(true)}>{`Show ${items.length - count} more`}</MoreButton>,
  ];
}

export function MoreButton({ children, onClick }: { children: string; onClick(): void }): VNode {
  return (
    <div class="more">
      <button type="button" class="button quiet" onClick={onClick}>
        {children}
      </button>
    </div>
  );
}
