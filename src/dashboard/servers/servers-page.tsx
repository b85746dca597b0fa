import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { ServerList, Session } from '../../backend/dashboard/types.js';
import type { Fleet, Verdict } from '../../backend/diagnosis/types.js';
import { formatDuration } from '../../common/format.js';
import { href } from '../route.js';
import { formatTime } from '../time.js';
import { Icon } from '../ui/icon.js';
import { Empty, Loaded, Warning } from '../ui/states.js';
import { useResource } from '../use-resource.js';
import { ServerRow } from './server-row.js';

/** A longer list gets a summary and a filter, and only its first few servers in trouble keep a whole card. */
const SHORT_LIST = 4;
const WHOLE_CARDS = 3;
const MAX_NAMED_TOGETHER = 6;

const VERDICTS: Verdict[] = ['down', 'degraded', 'unknown', 'healthy'];

/** Kept in the page's entry in the history, for Back. */
interface ListState {
  text?: string;
  verdict?: Verdict;
  scrollY?: number;
}

export function ServersPage({ session }: { session: Session }): VNode {
  const list = useResource<ServerList>('overview', 5000);
  const none = list.data?.servers.length === 0;
  useEffect(() => {
    if (none) location.replace('#/add');
  }, [none]);
  return (
    <>
      <div class="row spread">
        <h1>Servers</h1>
        {session.admin && (
          <a class="button" href="#/add">
            <Icon name="plus" />
            Add a server
          </a>
        )}
      </div>
      <Loaded resource={list}>{(loaded) => <List list={loaded} />}</Loaded>
    </>
  );
}

function List({ list: { servers, together, now } }: { list: ServerList }): VNode {
  const [listState, setListState] = useState<ListState>(history.state ?? {});
  const { text = '', verdict } = listState;
  useLayoutEffect(() => scrollTo(0, listState.scrollY ?? 0), []);
  const saveListState = (): void => history.replaceState({ ...listState, scrollY }, '');

  const isLong = servers.length > SHORT_LIST;
  const shown = servers.filter(
    (server) =>
      server.name.toLowerCase().includes(text.trim().toLowerCase()) && (verdict ?? server.verdict) === server.verdict,
  );
  const origins = together.map((trouble) => servers.find(({ name }) => trouble.some((one) => one.name === name)));
  return (
    <>
      {isLong && (
        <div class="row spread fleet-filter">
          <fieldset class="row" aria-label="Verdicts">
            {VERDICTS.map((name) => {
              const count = servers.filter((server) => server.verdict === name).length;
              const chosen = name === verdict;
              const choose = (): void => setListState({ text, verdict: chosen ? undefined : name });
              return (
                (count > 0 || chosen) && (
                  <button key={name} type="button" class={`badge tone-${name}`} aria-pressed={chosen} onClick={choose}>
                    {count} {name}
                  </button>
                )
              );
            })}
          </fieldset>
          <input
            type="search"
            aria-label="Filter by name"
            placeholder="Filter by name"
            autocapitalize="off"
            spellcheck={false}
            value={text}
            onInput={(event) => setListState({ verdict, text: event.currentTarget.value })}
          />
        </div>
      )}
      {together.map((trouble, index) => (
        <BeganTogether key={index} trouble={trouble} />
      ))}
      {shown.length === 0 && isLong && <Empty icon="search" title="No server matches" />}
      <div class="server-list">
        {shown.map((server, index) => (
          <ServerRow
            key={server.name}
            server={server}
            now={now}
            isOrigin={origins.includes(server)}
            compact={shown.length > SHORT_LIST && (server.verdict === 'healthy' || index >= WHOLE_CARDS)}
            onOpen={saveListState}
          />
        ))}
      </div>
    </>
  );
}

function BeganTogether({ trouble }: { trouble: Fleet['together'][number] }): VNode {
  const began = trouble[0]?.start ?? 0;
  const delayOf = (start: number): string =>
    start - began < 1000 ? 'in the same second' : `${formatDuration(start - began)} later`;
  return (
    <Warning>
      <b>These troubles began together:</b>
      {trouble.slice(0, MAX_NAMED_TOGETHER).map(({ name, start }, index) => [
        index > 0 ? ', ' : ' ',
        <span key={name} class="unbroken">
          <a href={href(['servers', name])}>{name}</a> {index > 0 ? delayOf(start) : `at ${formatTime(start)}`}
        </span>,
      ])}
      {trouble.length > MAX_NAMED_TOGETHER && ` and ${trouble.length - MAX_NAMED_TOGETHER} more`}.
    </Warning>
  );
}
