import { DAY_MS } from '../common/time.js';
import { defaultDataDir } from './data-folder.js';

export interface BackendOptions {
  /** 0 takes any free port. */
  port: number;
  host: string;
  dataDir: string;
  databaseUrl?: string;
  /** With no trailing slash; may have a path prefix. */
  publicUrl?: string;
  allowedHosts: string[];
  /** Other sites whose pages may call the API with a token. */
  allowedOrigins: string[];
  adminToken?: string;
  /** Registered at start. */
  servers: { name: string; token: string }[];
  retentionMs: number;
  maxSizeBytes: number;
  runbooks?: string;
  discordApiUrl: string;
  chat: boolean;
  claudePath: string;
  chatMcpConfig?: string;
  chatModel?: string;
  chatTimeoutMs?: number;
}

export function defaultOptions(): BackendOptions {
  return {
    port: 8080,
    host: '127.0.0.1',
    dataDir: defaultDataDir(),
    allowedHosts: [],
    allowedOrigins: [],
    servers: [],
    retentionMs: 14 * DAY_MS,
    maxSizeBytes: 5 * 1024 ** 3,
    discordApiUrl: 'https://discord.com/api',
    chat: false,
    claudePath: 'claude',
  };
}
