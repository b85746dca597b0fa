import type { LogSource } from '../config/config.js';

export type RecordSettings = Partial<
  Pick<LogSource, 'name' | 'format' | 'minLevel' | 'defaultLevel' | 'timezone' | 'encoding' | 'recordStart'>
>;
