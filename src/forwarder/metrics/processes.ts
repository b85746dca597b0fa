import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { clip } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import type { Consumer } from '../../protocol/wire.js';
import { toShare } from './usage.js';

/** By CPU, and as many by memory. */
const TOP = 5;
/** Reading a thousand processes takes tens of milliseconds, which logs should not wait for. */
const READS_PER_TURN = 200;

/** Programs whose own name says little, with the ending of the scripts that they run. */
const INTERPRETERS: [program: RegExp, script: RegExp][] = [
  [/^java$/, /\.(?:jar|war)$|^(?:[a-z]\w*\.)+[A-Z]\w*$/],
  [/^(?:node|nodejs|bun|deno)$/, /\.[cm]?[jt]s$/],
  [/^python[\d.]*$/, /\.py$/],
  [/^(?:ruby|php|perl)[\d.]*$/, /\.(?:rb|php|pl)$/],
  [/^(?:ba|da|z)?sh$/, /\.sh$/],
  [/^dotnet$/, /\.dll$/],
];
/** Options whose next argument is a value to pass over. */
const TAKES_VALUE =
  /^(?:-cp|-classpath|--class-path|-p|--module-path|--add-[a-z]+|-r|--require|--import|--loader|-[WXd])$/;
/** Options whose next argument is code. */
const TAKES_CODE = /^(?:-[a-z]?[ce]|--eval|--print)$/;

interface Total {
  ticks: number;
  ownBytes: number;
  sharedBytes: number;
}

/** `java shop.jar`: the program and its script, and no other argument, since any of them may be a secret. */
export function nameProgram(comm: string, [command = '', ...args]: string[]): string {
  const program = basename(command);
  const script = INTERPRETERS.find(([pattern]) => pattern.test(program))?.[1];
  // A program may overwrite its name with a title that goes on to its arguments.
  if (!script) return comm.split(/:? /)[0] as string;
  for (let at = 0; at < args.length; at++) {
    const argument = args[at] as string;
    if (TAKES_CODE.test(argument)) break;
    if (TAKES_VALUE.test(argument)) at++;
    else if (!argument.startsWith('-')) {
      const file = basename(argument);
      // `python /usr/bin/gunicorn` is how the kernel starts a script with a #! line.
      const isScript = script.test(file) || args[at - 1] === '-m' || /^\/(?:\S+\/)?bin\/[^/]+$/.test(argument);
      return isScript && /^[\p{L}\p{N}_.@+-]+$/u.test(file) ? `${program} ${file}` : program;
    }
  }
  return program;
}

/** Finds who uses the machine, from Linux's /proc. CPU is the average since the previous read. */
export class ProcessReader {
  readonly #nameContainer: (id: string) => string | undefined;
  readonly #root: string;
  /** By process id and start time. */
  #ticks = new Map<string, number>();
  #machineTicks: number | undefined;

  constructor(nameContainer: (id: string) => string | undefined, root = '/proc') {
    this.#nameContainer = nameContainer;
    this.#root = root;
  }

  /** Processes of one name are added up, so that fifty workers show as what they are. Empty if no other is visible. */
  async read(): Promise<Consumer[]> {
    const cpuLine = this.#readFile('stat').split('\n', 1)[0] as string;
    // The fields after the eighth count guests' time again.
    const machineTicks = sum(cpuLine.split(/ +/).slice(1, 9).map(Number));
    const elapsed = machineTicks - (this.#machineTicks ?? machineTicks);
    const before = this.#ticks;
    this.#machineTicks = machineTicks;
    this.#ticks = new Map();
    const totals = new Map<string, Total>();
    const pids = readdirSync(this.#root).filter((name) => /^\d+$/.test(name));
    // In a container that sees only itself, naming the forwarder as the top process would mislead.
    if (pids.every((pid) => pid === '1' || Number(pid) === process.pid)) return [];
    for (const [index, pid] of pids.entries()) {
      if (index % READS_PER_TURN === READS_PER_TURN - 1) await nextTurn();
      this.#addProcess(pid, before, totals);
    }
    const all = [...totals].map(([name, { ticks, ownBytes, sharedBytes }]) => ({
      name,
      cpuUsage: elapsed > 0 ? toShare(ticks / elapsed) : null,
      memoryUsed: ownBytes + sharedBytes,
    }));
    const top = (amount: (consumer: Consumer) => number): Consumer[] =>
      all
        .filter(amount)
        .sort((a, b) => amount(b) - amount(a))
        .slice(0, TOP);
    return [...new Set([...top(({ memoryUsed }) => memoryUsed), ...top(({ cpuUsage }) => cpuUsage ?? 0)])];
  }

  #addProcess(pid: string, before: Map<string, number>, totals: Map<string, Total>): void {
    const stat = this.#readFile(`${pid}/stat`);
    if (!stat) return;
    // The name may itself hold spaces and brackets.
    const comm = stat.slice(stat.indexOf('(') + 1, stat.lastIndexOf(')'));
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const [userTicks, systemTicks, startTime, residentPages] = [11, 12, 19, 21].map((field) => Number(fields[field]));
    const key = `${pid} ${startTime}`;
    const ticks = Number(userTicks) + Number(systemTicks);
    const status = residentPages ? this.#readFile(`${pid}/status`) : '';
    const name = status ? this.#nameOf(pid, comm) : `[${comm.split('/')[0]}]`;
    this.#ticks.set(key, ticks);
    const bytesOf = (field: RegExp): number => Number(field.exec(status)?.[1] ?? 0) * 1024;
    const ownBytes = bytesOf(/^RssAnon:\s+(\d+)/m);
    const total = totals.get(name) ?? { ticks: 0, ownBytes: 0, sharedBytes: 0 };
    total.ticks += ticks - (before.get(key) ?? 0);
    total.ownBytes += ownBytes;
    // Workers map the same program and shared memory, so that counts once.
    total.sharedBytes = Math.max(total.sharedBytes, bytesOf(/^VmRSS:\s+(\d+)/m) - ownBytes);
    totals.set(name, total);
  }

  #nameOf(pid: string, comm: string): string {
    const program = clip(nameProgram(comm, this.#readFile(`${pid}/cmdline`).split('\0')), 100);
    const cgroups = this.#readFile(`${pid}/cgroup`);
    const id = /[/-]([\da-f]{64})\b/.exec(cgroups)?.[1];
    const owner = id
      ? `container ${this.#nameContainer(id) ?? id.slice(0, 12)}`
      : /\/([^/\n]+\.service)$/m.exec(cgroups)?.[1];
    return owner ? `${program} (${owner})` : program;
  }

  #readFile(path: string): string {
    try {
      return readFileSync(`${this.#root}/${path}`, 'utf8');
    } catch {
      // The process has ended.
      return '';
    }
  }
}
