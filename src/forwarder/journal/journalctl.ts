import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import picomatch from 'picomatch';
import { withDeadline } from '../../common/deadline.js';
import { errorCode, errorMessage } from '../../common/errors.js';
import type { JournalSource } from '../config/config.js';
import { ExportDecoder, timeOf } from './export-format.js';

const QUERY_MS = 20_000;
const MAX_COMPLAINT_LENGTH = 2000;
const NO_PERMISSION =
  'this user may not read the system journal; add it to the group systemd-journal: SupplementaryGroups in a unit, group_add in compose';

/** The fields by which an entry can belong to a unit or a program. */
export const NAME_FIELDS: readonly string[] = [
  '_SYSTEMD_UNIT',
  '_SYSTEMD_USER_UNIT',
  'UNIT',
  'USER_UNIT',
  'SYSLOG_IDENTIFIER',
];

type Where = Pick<JournalSource, 'journalDirectory'>;

export interface Journalctl {
  output: Readable;
  /** What it wrote to stderr. Rejects with the cause and the fix if it failed by itself. */
  exited: Promise<string>;
}

/** Runs with no shell, and with none of our variables but PATH, so it never sees a token. */
export function startJournalctl({ journalDirectory }: Where, args: string[], signal: AbortSignal): Journalctl {
  const where = journalDirectory ? [`--directory=${journalDirectory}`] : [];
  const env = { PATH: process.env.PATH, LC_ALL: 'C.UTF-8' };
  const child = spawn('journalctl', ['--no-pager', ...where, ...args], {
    env,
    signal,
    // It may be blocked on a pipe that nobody reads any more.
    killSignal: 'SIGKILL',
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let complaint = '';
  child.stderr.on('data', (part) => (complaint = (complaint + part).slice(-MAX_COMPLAINT_LENGTH)));
  const exited = new Promise<string>((resolve, reject) => {
    child.on('error', (error) => (signal.aborted ? resolve(complaint) : reject(new Error(describeSpawnError(error)))));
    child.on('close', (code) => (code ? reject(new Error(describeComplaint(complaint))) : resolve(complaint)));
  });
  // The caller reads the output first, and may leave before it asks.
  exited.catch(() => {});
  return { output: child.stdout, exited };
}

/** Whether a unit's or a program's name is among those that `glob` names. */
export function createMatcher(glob: string): (name: string) => boolean {
  const matches = picomatch([glob, `${glob}.service`], { bash: true, dot: true });
  return (name) => matches(name);
}

/** The values that the journal has for these fields. */
export async function listNames(where: Where, fields: readonly string[], signal?: AbortSignal): Promise<string[]> {
  const names: string[] = [];
  for (const field of fields) {
    const listed = await query(where, [`--field=${field}`], signal, text);
    names.push(...listed.output.split('\n').filter(Boolean));
  }
  return [...new Set(names)];
}

export interface JournalState {
  /** Of the oldest entry that the journal still has. */
  oldestAt: number | undefined;
  /** Why the source may give nothing, with the fix. */
  problem: { message: string; isPermission: boolean } | undefined;
}

/** Looks at the journal before following it. Rejects with the cause and the fix if it cannot be read at all. */
export async function inspectJournal(source: JournalSource, signal?: AbortSignal): Promise<JournalState> {
  const { output: oldestAt, complaint } = await query(
    source,
    ['--output=export', '--output-fields=PRIORITY'],
    signal,
    readFirstTime,
  );
  if (/No journal files were found/.test(complaint)) throw new Error(describeComplaint(complaint));
  const matches = createMatcher(source.journal);
  let isNamed = false;
  for (const field of NAME_FIELDS) isNamed ||= (await listNames(source, [field], signal)).some(matches);
  // A user's own units can be read with no group, but a glob may mean the system's too.
  const isShutOut = /not seeing messages/.test(complaint) && (!isNamed || picomatch.scan(source.journal).isGlob);
  if (isShutOut) return { oldestAt, problem: { message: NO_PERMISSION, isPermission: true } };
  const unnamed = 'no unit or syslog identifier in the journal matches; start it, or see `systemctl list-units`';
  return { oldestAt, problem: isNamed ? undefined : { message: unnamed, isPermission: false } };
}

function query<Output>(
  where: Where,
  args: string[],
  signal: AbortSignal | undefined,
  read: (output: Readable) => Promise<Output>,
): Promise<{ output: Output; complaint: string }> {
  return withDeadline(QUERY_MS, signal, async (attempt) => {
    const { output, exited } = startJournalctl(where, args, attempt);
    const result = { output: await read(output), complaint: await exited };
    attempt.throwIfAborted();
    return result;
  });
}

/** Leaving the loop closes the pipe, which ends journalctl. */
async function readFirstTime(output: Readable): Promise<number | undefined> {
  const decoder = new ExportDecoder();
  for await (const chunk of output) for (const fields of decoder.push(chunk)) return timeOf(fields);
  return undefined;
}

function describeSpawnError(error: unknown): string {
  return errorCode(error) === 'ENOENT'
    ? 'there is no journalctl on PATH; run the forwarder on the host, or add the systemd package to its image'
    : `cannot run journalctl: ${errorMessage(error)}`;
}

function describeComplaint(complaint: string): string {
  if (/insufficient permissions|Permission denied/.test(complaint)) return NO_PERMISSION;
  if (/No journal files|No such file|Not a directory/.test(complaint))
    return "there is no journal there; set journalDirectory to the journal's folder, and in a container mount it";
  return `journalctl failed: ${complaint.trim().split('\n').at(-1)}`;
}
