import type { ComponentChildren, VNode } from 'preact';
import { formatTime } from '../time.js';
import type { Resource } from '../use-resource.js';
import { Icon, IconButton, type IconName } from './icon.js';
import { sentence } from './text.js';

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Problem({ children, dismiss }: { children: string; dismiss?(): void }): VNode {
  return (
    <p class="notice tone-down" role="alert">
      <Icon name="degraded" />
      <span>{sentence(children)}</span>
      {dismiss && <IconButton name="close" label="Dismiss" onClick={dismiss} />}
    </p>
  );
}

export function Warning({ children }: { children: ComponentChildren }): VNode {
  return (
    <p class="notice tone-degraded" role="status">
      <Icon name="degraded" />
      <span>{children}</span>
    </p>
  );
}

export function Done({ children }: { children: string }): VNode {
  return (
    <p class="notice tone-healthy" role="status">
      <Icon name="healthy" />
      <span>{children}</span>
    </p>
  );
}

function Skeleton(): VNode {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

/** Stays in sight wherever the page is scrolled, and dims what follows it. */
function StaleNotice({ resource: { error, receivedAt } }: { resource: Resource<unknown> }): VNode | null {
  if (!error || !receivedAt) return null;
  return (
    <div class="sticky stale">
      <Problem>{`${error.message} This page is stale: it shows ${formatTime(receivedAt)}.`}</Problem>
    </div>
  );
}

/** Renders a resource's data, with its loading and error states. */
export function Loaded<T>({
  resource,
  children,
}: {
  resource: Resource<T>;
  children(data: T): ComponentChildren;
}): VNode {
  const { data, error, loading, reload } = resource;
  if (data !== undefined) {
    return (
      <div class="stack" aria-busy={loading}>
        <StaleNotice resource={resource} />
        {children(data)}
      </div>
    );
  }
  if (!error) return <Skeleton />;
  return (
    <div class="card" role="alert">
      <Empty icon="degraded" title={error.status === 404 ? 'Not found' : 'This could not be loaded'}>
        <p>{error.message}</p>
        <button type="button" class="button" onClick={reload}>
          Try again
        </button>
      </Empty>
    </div>
  );
}
