import type { ChannelKind } from '../api-types.js';
import { discord } from './discord.js';
import type { Service } from './service.js';
import { slack } from './slack.js';
import { telegram } from './telegram.js';
import { webhook } from './webhook.js';

export const SERVICES: Record<ChannelKind, Service> = { discord, slack, telegram, webhook };
