import type { Command } from 'commander';

/** Each action imports its code only when it runs, which keeps `--help` quick and the daemon small. */
export function addBackendCommands(_program: Command): void {}
