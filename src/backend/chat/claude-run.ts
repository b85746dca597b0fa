import { type ChildProcess, spawn } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { errorCode } from '../../common/errors.js';
import { formatDuration } from '../../common/format.js';
import { cliFailure, knownFailure } from './advice.js';
import { ClaudeOutput } from './claude-output.js';
import { type ChatEvent, chatError } from './events.js';
import { claudeArguments, claudeEnvironment } from './lockdown.js';
import { type McpServers, withOurServer } from './mcp-config.js';

const KILL_GRACE_MS = 2000;

export const INTERRUPTED = 'This answer was cut short, by Stop, a reload or a lost connection.';

interface ClaudeRun {
  claudePath: string;
  model?: string;
  instructions: string;
  prompt: string;
  mcpUrl: string;
  mcpToken: string;
  extraServers: McpServers;
  timeoutMs: number;
  signal: AbortSignal;
  /** Gets text and tool activity. */
  onEvent(event: ChatEvent): void;
}

/** Runs the CLI once in an empty folder. Gives the closing `done` or `error` when its process has ended. */
export async function runClaude(run: ClaudeRun): Promise<ChatEvent> {
  const folder = await mkdtemp(join(tmpdir(), 'server-doctor-chat-'));
  try {
    const mcpServers = withOurServer(run.extraServers, run.mcpUrl, run.mcpToken);
    const mcpConfigFile = join(folder, 'mcp.json');
    const cwd = join(folder, 'empty');
    await writeFile(mcpConfigFile, JSON.stringify({ mcpServers }), { mode: 0o600 });
    await mkdir(cwd);
    // A bare name is looked up on PATH. A relative path starts at our folder, not the child's.
    const command = basename(run.claudePath) === run.claudePath ? run.claudePath : resolve(run.claudePath);
    const args = claudeArguments({ ...run, mcpConfigFile, serverNames: Object.keys(mcpServers) });
    return await supervise(run, command, args, cwd);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function supervise(run: ClaudeRun, command: string, args: string[], cwd: string): Promise<ChatEvent> {
  // A process group of its own, so that the MCP servers that it starts end with it.
  const child = spawn(command, args, { cwd, env: claudeEnvironment(process.env, run.mcpUrl), detached: true });
  const output = new ClaudeOutput();
  let closing: ChatEvent | undefined;
  let stderr = '';

  const end = (event: ChatEvent): void => {
    if (closing) return;
    closing = event;
    signalGroup(child, 'SIGTERM');
    const kill = setTimeout(() => signalGroup(child, 'SIGKILL'), KILL_GRACE_MS);
    child.once('close', () => clearTimeout(kill));
  };
  const cancel = (): void => end(chatError('interrupted', INTERRUPTED));
  const limit = setTimeout(() => {
    const message = `No complete answer within ${formatDuration(run.timeoutMs)}. Ask a narrower question, or check that this machine can reach Anthropic.`;
    end(knownFailure(output.retrying) ?? chatError('timeout', message));
  }, run.timeoutMs);
  run.signal.addEventListener('abort', cancel);
  if (run.signal.aborted) cancel();

  child.on('error', (error) => {
    const message = `Cannot run "${run.claudePath}" (${errorCode(error)}). Install Claude Code on the backend's machine, or give its path with --claude-path.`;
    end(chatError('cli_missing', message));
  });
  // A CLI that exits before reading its prompt is reported by its exit.
  child.stdin.on('error', () => {}).end(run.prompt);
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });
  createInterface({ input: child.stdout }).on('line', (line) => {
    for (const event of output.read(line)) {
      if (event.type === 'done' || event.type === 'error') end(event);
      else if (!closing) run.onEvent(event);
    }
  });
  // Kill any child processes that it left, which would hold the pipes open.
  child.once('exit', () => signalGroup(child, 'SIGKILL'));

  return new Promise((finish) => {
    child.once('close', (code, signal) => {
      clearTimeout(limit);
      run.signal.removeEventListener('abort', cancel);
      const how = signal ? `was ended by ${signal}` : `exited with code ${code}`;
      finish(closing ?? cliFailure(`${how} before it answered`, stderr.replaceAll(run.mcpToken, '[token]')));
    });
  });
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(process.platform === 'win32' ? pid : -pid, signal);
  } catch {
    // It has already ended.
  }
}
