import type { LogSource } from '../config/config.js';

export type RecordSettings = Partial<
  Pick<LogSource, 'format' | 'minLevel' | 'defaultLevel' | 'timezone' | 'encoding' | 'recordStart'>
>;
