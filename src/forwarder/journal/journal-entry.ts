import { constants } from 'node:os';
import picomatch from 'picomatch';
import { detached, fromByteText } from '../../log-text/byte-text.js';
import type { Level, LifecycleFact } from '../../protocol/wire.js';
import type { JournalSource } from '../config/config.js';
import type { Entry } from '../inputs/entry-reader.js';
import { type JournalFields, timeOf } from './export-format.js';
import { createMatcher, NAME_FIELDS } from './journalctl.js';

// The ids of systemd's message catalog.
const SUPPRESSED = 'a596d6fe7bfa4994828e72309e95d61e';
const JOB_DONE = '39f53479d3a045ac8e11786248231fbf';
const UNIT_SUCCEEDED = '7ad2d189f7e94e70a38c781354912448';
const PROCESS_EXITED = '98e322203f7a4ed290d09fe03c09fe15';
const OUT_OF_MEMORY = 'fe6faa94e7774663a0da52717891d8ef';

/** By priority. 6 is what every line of stdout and stderr gets, so it says nothing. */
const LEVELS: (Level | undefined)[] = ['ERROR', 'ERROR', 'ERROR', 'ERROR', 'WARN', 'INFO', undefined, 'DEBUG'];
/** The JVM, among others, exits with these when systemd stops it by INT or TERM. */
const STOP_CODES = new Set([0, 128 + constants.signals.SIGINT, 128 + constants.signals.SIGTERM]);
const MAX_CACHED_NAMES = 1000;

const FIELDS = [
  ...NAME_FIELDS,
  'MESSAGE',
  'MESSAGE_ID',
  'PRIORITY',
  '_PID',
  '_COMM',
  '_TRANSPORT',
  '_STREAM_ID',
  '_LINE_BREAK',
  'CONTAINER_PARTIAL_MESSAGE',
  'COMMAND',
  'EXIT_CODE',
  'EXIT_STATUS',
];

export interface JournalEntry extends Entry {
  /** Journald's own notice that it dropped some of this source's messages. */
  isSuppression: boolean;
}

/** The arguments that make journalctl print what `source` needs. It expands a glob only once, so there we filter. */
export function selectionOf({ journal }: JournalSource): string[] {
  const output = ['--output=export', `--output-fields=${FIELDS.join(',')}`];
  if (picomatch.scan(journal).isGlob) return output;
  const matches = NAME_FIELDS.flatMap((field) => [`${field}=${journal}`, `${field}=${journal}.service`, '+']);
  return [...output, ...matches, `MESSAGE_ID=${SUPPRESSED}`];
}

/** Decides which of the journal's entries belong to one entry of the config, and what they say. */
export class EntryParser {
  readonly #choose: (names: string[]) => string | undefined;
  readonly #earlier: ((names: string[]) => string | undefined)[];
  readonly #sources = new Map<string, string | undefined>();
  /** Journald names only the unit when it drops messages, also of a source that is an identifier. */
  readonly #sourceOfUnit = new Map<string, string>();

  /** What one of the `earlier` entries of the config takes is not read a second time. */
  constructor(source: JournalSource, earlier: JournalSource[]) {
    this.#choose = createChooser(source);
    this.#earlier = earlier.map(createChooser);
  }

  parse(fields: JournalFields): JournalEntry | undefined {
    const text = fields.MESSAGE ?? '';
    const isSuppression = fields.MESSAGE_ID === SUPPRESSED && fields._TRANSPORT === 'driver';
    // Anyone can write these fields, but only journald sets _PID and _COMM.
    const isManager = fields._PID === '1' || fields._COMM === 'systemd';
    const subject = isManager ? (fields.UNIT ?? fields.USER_UNIT ?? '') : '';
    const isAboutService = subject.endsWith('.service');
    const unit = isSuppression ? text.slice(text.lastIndexOf(' ') + 1) : (fields._SYSTEMD_UNIT ?? '');
    const source = isSuppression
      ? (this.#sourceOf([unit]) ?? this.#sourceOfUnit.get(unit))
      : this.#sourceOf(isAboutService ? [subject] : namesOf(fields, unit, subject));
    if (!source) return undefined;
    if (!isManager && !this.#sourceOfUnit.has(unit)) this.#sourceOfUnit.set(detached(unit), source);
    const lifecycle = isAboutService ? factOf(fields, text) : undefined;
    return {
      source,
      channel: `${source} ${lifecycle ? 'lifecycle' : (fields._STREAM_ID ?? fields._PID)}`,
      text: text.endsWith('\n') ? text.slice(0, -1) : text,
      endsLine: fields._LINE_BREAK !== 'line-max' && fields.CONTAINER_PARTIAL_MESSAGE !== 'true',
      time: timeOf(fields),
      level: isSuppression ? 'WARN' : LEVELS[Number(fields.PRIORITY)],
      lifecycle,
      isSuppression,
    };
  }

  #sourceOf(names: string[]): string | undefined {
    const key = names.join('\n');
    if (this.#sources.has(key)) return this.#sources.get(key);
    if (this.#sources.size >= MAX_CACHED_NAMES) {
      this.#sources.clear();
      this.#sourceOfUnit.clear();
    }
    const decoded = names.filter(Boolean).map((name) => fromByteText(detached(name)));
    const name = this.#earlier.some((choose) => choose(decoded)) ? undefined : this.#choose(decoded);
    const source = name && `journal:${name.replace(/\.service$/, '')}`;
    this.#sources.set(key, source);
    return source;
  }
}

function createChooser({ journal, exclude }: JournalSource): (names: string[]) => string | undefined {
  const matches = createMatcher(journal);
  const exclusions = exclude.map(createMatcher);
  return (names) => (exclusions.some((isExcluded) => names.some(isExcluded)) ? undefined : names.find(matches));
}

/** Best first. A scope, such as a login's, has a new number each time, so there the program is the better name. */
function namesOf(fields: JournalFields, unit: string, subject: string): string[] {
  const identifier = fields.SYSLOG_IDENTIFIER ?? '';
  const innermost = fields._SYSTEMD_USER_UNIT || unit;
  return innermost.endsWith('.service') ? [innermost, identifier, unit] : [identifier, innermost, unit, subject];
}

/** "Stopped" is no fact, because systemd also says it between a crash and the restart. */
function factOf(fields: JournalFields, text: string): LifecycleFact | undefined {
  switch (fields.MESSAGE_ID) {
    case JOB_DONE:
      // A one-shot service is "Finished" under the same id.
      return text.startsWith('Finished') ? undefined : { kind: 'start' };
    case UNIT_SUCCEEDED:
      return { kind: 'stop' };
    case OUT_OF_MEMORY:
      return { kind: 'oom-kill' };
    case PROCESS_EXITED: {
      if (!/^ExecStart/.test(fields.COMMAND ?? '')) return undefined;
      const exitCode = Number(fields.EXIT_STATUS) + (fields.EXIT_CODE === 'exited' ? 0 : 128);
      return { kind: STOP_CODES.has(exitCode) ? 'stop' : 'crash', exitCode };
    }
    default:
      return text.endsWith('Start request repeated too quickly.') ? { kind: 'gave-up' } : undefined;
  }
}
