import { errorMessage } from '../../common/errors.js';
import type { Consumer, MetricSample, Usage } from '../../protocol/wire.js';
import type { Problems } from '../problems.js';
import { ProcessReader } from './processes.js';

/** At rest, one sample in this many says who uses the machine. */
const RESTING_ROUNDS = 6;
/** From this share of the CPU or of a memory limit, every sample does. It is below where an incident opens. */
const PRESSURE = 0.7;
/** So does one in which the machine's used memory has moved by this share of the whole. */
const MEMORY_MOVE = 0.02;
const CONTAINERS = "the containers' usage";

export type Consumers = Pick<MetricSample['data'], 'processes' | 'containers'>;

/** What the Docker input knows. */
export interface ContainerUsage {
  nameOf(id: string): string | undefined;
  readUsage(signal: AbortSignal): Promise<Consumer[]>;
}

/** Samples processes and containers: often under pressure, and seldom at rest. */
export class ConsumerSampler {
  readonly #problems: Problems;
  readonly #processes: ProcessReader | undefined;
  readonly #docker: ContainerUsage | undefined;
  #roundsLeft = 0;
  #memoryUsed = 0;

  constructor(namesProcesses: boolean, docker: ContainerUsage | undefined, problems: Problems) {
    this.#problems = problems;
    this.#docker = docker;
    if (namesProcesses && process.platform === 'linux') this.#processes = new ProcessReader((id) => docker?.nameOf(id));
  }

  /** Empty in a round that is left out. */
  async sample(host: Usage | undefined, stopped: AbortSignal): Promise<Consumers> {
    const hasMoved = host && Math.abs(host.memoryUsed - this.#memoryUsed) > MEMORY_MOVE * (host.memoryMax ?? 0);
    if (--this.#roundsLeft > 0 && !hasMoved && !(host && isPressed(host))) return {};
    const consumers = await this.read(stopped);
    this.#memoryUsed = host?.memoryUsed ?? 0;
    this.#roundsLeft = consumers.containers?.some(isPressed) ? 1 : RESTING_ROUNDS;
    return consumers;
  }

  async read(stopped: AbortSignal): Promise<Consumers> {
    const [processes, containers] = await Promise.all([this.#processes?.read(), this.#readContainers(stopped)]);
    return { processes: processes?.length ? processes : undefined, containers };
  }

  async #readContainers(stopped: AbortSignal): Promise<Consumer[] | undefined> {
    try {
      const containers = await this.#docker?.readUsage(stopped);
      this.#problems.clear('metrics', CONTAINERS);
      return containers;
    } catch (error) {
      if (!stopped.aborted) this.#problems.raise('metrics', CONTAINERS, errorMessage(error));
      return undefined;
    }
  }
}

function isPressed({ cpuUsage, memoryUsed, memoryMax }: Usage | Consumer): boolean {
  return (cpuUsage ?? 0) >= PRESSURE || memoryUsed >= PRESSURE * (memoryMax ?? Number.POSITIVE_INFINITY);
}
