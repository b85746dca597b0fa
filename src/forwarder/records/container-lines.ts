import { toByteText } from '../../log-text/byte-text.js';
import type { RecordSettings } from './settings.js';

/** A container's two outputs share a file, and each has its own lines and records. `file` is text with no wrapper. */
export type StdStream = 'file' | 'stdout' | 'stderr';

export interface Fragment {
  wrapper: 'docker' | 'cri';
  channel: StdStream;
  text: string;
  /** False when the runtime split a long line and more is to come. */
  endsLine: boolean;
  receivedAt: number;
}

const CRI = /^(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)) (stdout|stderr) ([PF])(?::[^ ]*)?(?: |$)/;
/** Escapes beyond ASCII. As byte text they must become UTF-8 before the line is parsed. */
const WIDE_ESCAPES = /\\\\|(?:\\u(?!00[0-7])[\dA-Fa-f]{4})+/g;

function unwrapDocker(line: string): Fragment | undefined {
  const json = line.includes('\\u')
    ? line.replace(WIDE_ESCAPES, (found) => (found.length === 2 ? found : toByteText(JSON.parse(`"${found}"`))))
    : line;
  try {
    const { log, stream, time } = JSON.parse(json);
    if (typeof log !== 'string' || typeof time !== 'string' || (stream !== 'stdout' && stream !== 'stderr'))
      return undefined;
    const endsLine = log.endsWith('\n');
    return {
      wrapper: 'docker',
      channel: stream,
      text: endsLine ? log.slice(0, -1) : log,
      endsLine,
      receivedAt: Date.parse(time),
    };
  } catch {
    return undefined;
  }
}

/** What a line of Docker's json-file driver or of a CRI runtime holds. */
export function unwrap(line: string, format: RecordSettings['format']): Fragment | undefined {
  if (format === 'text') return undefined;
  if (line.charCodeAt(0) === 123)
    return format === 'docker' || /^\{ ?"(?:log|stream)": ?"/.test(line) ? unwrapDocker(line) : undefined;
  // Asking first whether the second word starts with an s spares nearly all lines the pattern.
  const cri = line.charCodeAt(line.indexOf(' ') + 1) === 115 ? CRI.exec(line) : null;
  if (!cri) return undefined;
  const [header, time = '', channel, tag] = cri;
  const text = line.slice(header.length);
  return { wrapper: 'cri', channel: channel as StdStream, text, endsLine: tag === 'F', receivedAt: Date.parse(time) };
}
