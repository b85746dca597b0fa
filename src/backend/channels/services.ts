import { discord } from './discord.js';
import type { Service } from './service.js';
import { slack } from './slack.js';
import { telegram } from './telegram.js';
import { webhook } from './webhook.js';

export type ChannelKind = 'discord' | 'slack' | 'telegram' | 'webhook';

export const SERVICES: Record<ChannelKind, Service> = { discord, slack, telegram, webhook };
