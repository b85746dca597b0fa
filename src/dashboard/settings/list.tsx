import type { ComponentChildren, VNode } from 'preact';
import { Card } from '../ui/card.js';
import { type Mutation, useMutation } from '../ui/forms.js';
import { Problem } from '../ui/states.js';

export function List({ title, empty, children }: { title: string; empty: string; children: VNode[] }): VNode {
  return (
    <Card title={title}>
      {children.length > 0 ? <ul class="rows">{children}</ul> : <p class="card-body muted">{empty}</p>}
    </Card>
  );
}

interface RowProps {
  title: ComponentChildren;
  about: ComponentChildren;
  /** The buttons share one mutation, whose failure the row shows. */
  buttons(mutation: Mutation): ComponentChildren;
  children?: ComponentChildren;
}

export function Row({ title, about, buttons, children }: RowProps): VNode {
  const mutation = useMutation();
  return (
    <li class="item">
      <div class="row spread">
        <div class="setting">
          <h3 class="row">{title}</h3>
          <p class="muted">{about}</p>
        </div>
        <div class="row">{buttons(mutation)}</div>
      </div>
      {mutation.problem && <Problem>{mutation.problem}</Problem>}
      {children}
    </li>
  );
}
