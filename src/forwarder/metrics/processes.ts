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

/** Fields 2, 14, 15, 22 and 24 of /proc/PID/stat. The name may itself hold spaces and brackets. */
const STAT = /\((.*)\) (?:\S+ ){11}(\d+) (\d+) (?:\S+ ){6}(\d+) \S+ (\d+)/s;

interface Total {
  ticks: number;
  ownBytes: number;
  sharedBytes: number;
}

interface Process extends Total {
  stat: string;
  comm: string;
  /** Tells it from an earlier process with the same id. */
  startTime: string;
  program: string;
  container?: string;
  unit?: string;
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
  #processes = new Map<string, Process>();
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
    const before = this.#processes;
    this.#machineTicks = machineTicks;
    this.#processes = new Map();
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

  #addProcess(pid: string, before: Map<string, Process>, totals: Map<string, Total>): void {
    const stat = this.#readFile(`${pid}/stat`);
    const last = before.get(pid);
    // Most processes sleep, and then nothing else of theirs needs reading.
    const now = last?.stat === stat ? last : this.#readProcess(pid, stat, last);
    if (!now) return;
    this.#processes.set(pid, now);
    const { program, container, unit } = now;
    const owner = container ? `container ${this.#nameContainer(container) ?? container.slice(0, 12)}` : unit;
    const name = owner ? `${program} (${owner})` : program;
    const total = totals.get(name) ?? { ticks: 0, ownBytes: 0, sharedBytes: 0 };
    total.ticks += now.ticks - (last?.startTime === now.startTime ? last.ticks : 0);
    total.ownBytes += now.ownBytes;
    // Workers map the same program and shared memory, so that counts once.
    total.sharedBytes = Math.max(total.sharedBytes, now.sharedBytes);
    totals.set(name, total);
  }

  #readProcess(pid: string, stat: string, last: Process | undefined): Process | undefined {
    const [, comm, userTicks, systemTicks, startTime = '', residentPages] = STAT.exec(stat) ?? [];
    if (comm === undefined) return undefined;
    const ticks = Number(userTicks) + Number(systemTicks);
    const common = { stat, comm, startTime, ticks };
    // A thread of the kernel, such as kswapd0 or kworker/1:2.
    if (residentPages === '0') return { ...common, program: `[${comm.split('/')[0]}]`, ownBytes: 0, sharedBytes: 0 };
    const status = this.#readFile(`${pid}/status`);
    const bytesOf = (field: RegExp): number => Number(field.exec(status)?.[1] ?? 0) * 1024;
    const ownBytes = bytesOf(/^RssAnon:\s+(\d+)/m);
    const figures = { ...common, ownBytes, sharedBytes: bytesOf(/^VmRSS:\s+(\d+)/m) - ownBytes };
    if (last?.startTime === startTime && last.comm === comm) return { ...last, ...figures };
    const cgroups = this.#readFile(`${pid}/cgroup`);
    return {
      ...figures,
      program: clip(nameProgram(comm, this.#readFile(`${pid}/cmdline`).split('\0')), 100),
      container: /[/-]([\da-f]{64})\b/.exec(cgroups)?.[1],
      unit: /\/([^/\n]+\.service)$/m.exec(cgroups)?.[1],
    };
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
