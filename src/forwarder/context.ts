import type { Logger } from '../common/logger.js';
import type { ForwarderConfig } from './config/config.js';
import { Problems } from './problems.js';
import { Ledger } from './state/ledger.js';
import { Losses } from './state/losses.js';

/** What the parts of one running forwarder share. */
export interface ForwarderContext {
  config: ForwarderConfig;
  log: Logger;
  problems: Problems;
  ledger: Ledger;
  losses: Losses;
}

export function openContext(config: ForwarderConfig, log: Logger): ForwarderContext {
  const problems = new Problems(log);
  const ledger = new Ledger(config.stateDir, problems, log);
  return { config, log, problems, ledger, losses: new Losses(ledger, log) };
}
