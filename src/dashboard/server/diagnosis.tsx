import type { VNode } from 'preact';
import type { Diagnosis, RunbookPassage, Severity } from '../../backend/diagnosis/types.js';
import { hrefWith, type Route } from '../route.js';
import { formatTime } from '../time.js';
import { type Tone, VERDICT_NAMES } from '../ui/badges.js';
import { Card } from '../ui/card.js';
import { Icon } from '../ui/icon.js';
import { Markdown } from '../ui/markdown.js';
import { breakable, sentence } from '../ui/text.js';

const SEVERITY_TONES: Record<Severity, Tone> = { critical: 'down', warning: 'degraded', info: 'unknown' };

export function VerdictBanner({ diagnosis: { verdict, reason } }: { diagnosis: Diagnosis }): VNode {
  return (
    <div class={`verdict tone-${verdict}`}>
      <Icon name={verdict} />
      <div>
        <h2>{VERDICT_NAMES[verdict]}</h2>
        <p>{sentence(reason)}</p>
      </div>
    </div>
  );
}

interface DiagnosisProps {
  diagnosis: Diagnosis;
  route: Route;
  withVerdict: boolean;
}

export function DiagnosisCard({ diagnosis, route, withVerdict }: DiagnosisProps): VNode | null {
  const { findings, earlier, notes } = diagnosis;
  const rows = [
    ...[...findings, ...earlier].map(({ groupId, start, end, ...finding }) => ({
      ...{ ...finding, at: start, endedAt: end },
      link: groupId && hrefWith(route, { group: groupId }),
    })),
    ...notes.map(
      ({ elsewhere, ...note }): FindingProps => ({
        ...note,
        severity: 'info',
        link: elsewhere && hrefWith(route, { ...elsewhere }),
      }),
    ),
  ];
  if (!withVerdict && rows.length === 0) return null;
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
        {rows.length > 0 && (
          <div class="rows">
            {rows.map((row, index) => (
              <Finding key={index} {...row} />
            ))}
          </div>
        )}
      </div>
    </section>
  );
}

interface FindingProps {
  severity: Severity;
  summary: string;
  evidence: string[];
  at?: number | null;
  endedAt?: number | null;
  link?: string;
}

function Finding({ severity, summary, evidence, at, endedAt, link }: FindingProps): VNode {
  const tone = SEVERITY_TONES[severity];
  const content = (
    <>
      <Icon name={tone === 'unknown' ? 'info' : tone} />
      <div>
        <p>
          {severity === 'info' ? sentence(summary) : <b>{sentence(summary)}</b>} {at && <time>{formatTime(at)}</time>}{' '}
          {endedAt && endedAt !== at && <time>until {formatTime(endedAt)}</time>}
        </p>
        {evidence.map((line, index) => (
          <code key={index} class={link ? 'evidence clamp' : 'evidence'}>
            {breakable(line)}
          </code>
        ))}
      </div>
    </>
  );
  if (!link) return <div class={`finding tone-${tone}`}>{content}</div>;
  return (
    <a class={`finding row-link tone-${tone}`} href={link}>
      {content}
      <Icon name="next" />
    </a>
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
