import type { VNode } from 'preact';
import type { ServerOverview } from '../../backend/dashboard/types.js';
import type { Diagnosis, Finding, Note } from '../../backend/diagnosis/types.js';
import type { RunbookPassage } from '../../backend/knowledge/passages.js';
import { formatCount } from '../../common/format.js';
import { hrefWith, type Route } from '../route.js';
import { inLocalTime } from '../time.js';
import { VERDICT_NAMES } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { useShowMore } from '../ui/show-more.js';
import { sentence } from '../ui/text.js';
import { Evidence, IncidentRow } from './incident.js';
import { MuteButton } from './mute.js';
import { Timeline } from './timeline.js';

export function VerdictBanner({ diagnosis: { verdict, reason, isPast } }: { diagnosis: Diagnosis }): VNode {
  return (
    <div class={`verdict tone-${verdict}`}>
      <Icon name={verdict} />
      <h2>{isPast ? `Was ${verdict}` : VERDICT_NAMES[verdict]}</h2>
      <MuteButton target="all" what="server" />
      <p>{sentence(inLocalTime(reason))}</p>
    </div>
  );
}

interface DiagnosisProps {
  overview: ServerOverview;
  route: Route;
  withVerdict: boolean;
}

export function DiagnosisCard({ overview, route, withVerdict }: DiagnosisProps): VNode | null {
  const { diagnosis, incidentCount, now } = overview;
  const { findings, earlier, notes, isPast } = diagnosis;
  const listed = findings.length + earlier.length;
  if (!withVerdict && listed + notes.length === 0) return null;
  const shared = { diagnosis, route, now };
  return (
    <section class="card" aria-label="Diagnosis">
      {withVerdict ? (
        <VerdictBanner diagnosis={diagnosis} />
      ) : (
        <header>
          <h2>Diagnosis</h2>
        </header>
      )}
      <div class="diagnosis-body">
        <div>
          <IncidentList {...shared} title={isPast ? 'In this range' : 'Open now'} incidents={findings} firstShown={5} />
          <IncidentList {...shared} title="Earlier" incidents={earlier} firstShown={3} />
          {incidentCount > listed && (
            <p class="item muted">
              These are the first {listed} of {formatCount(incidentCount)} incidents. Narrow the range for the rest.
            </p>
          )}
          <ul class="rows">
            {notes.map((note, index) => (
              <NoteRow key={index} note={note} route={route} />
            ))}
          </ul>
        </div>
        {listed > 0 && <Timeline {...shared} />}
      </div>
    </section>
  );
}

interface IncidentListProps {
  title: string;
  incidents: Finding[];
  firstShown: number;
  diagnosis: Diagnosis;
  route: Route;
  now: number;
}

function IncidentList({ title, incidents, firstShown, ...shared }: IncidentListProps): VNode | null {
  const [shown, more] = useShowMore(incidents, firstShown);
  if (incidents.length === 0) return null;
  return (
    <section class="incidents" aria-label={title}>
      <h3 class="list-title">{title}</h3>
      <ul>
        {shown.map((incident) => (
          <IncidentRow key={incident.id} incident={incident} {...shared} />
        ))}
      </ul>
      {more}
    </section>
  );
}

function NoteRow({ note: { summary, evidence, elsewhere }, route }: { note: Note; route: Route }): VNode {
  return (
    <li class="finding tone-unknown">
      <Icon name="info" />
      <div>
        <p>
          {sentence(summary)} {elsewhere && <a href={hrefWith(route, { ...elsewhere })}>Show that range</a>}
        </p>
        <Evidence lines={evidence} />
      </div>
    </li>
  );
}

export function Runbooks({ passages }: { passages: RunbookPassage[] }): VNode | null {
  if (passages.length === 0) return null;
  return (
    <Card title="From your runbooks">
      <div class="rows">
        {passages.map(({ file, heading, text }, index) => (
          <details key={index} class="item" open={index === 0}>
            <summary>
              <b>{heading}</b> <span class="muted">{file}</span>
            </summary>
            <Markdown text={text} />
          </details>
        ))}
      </div>
    </Card>
  );
}
