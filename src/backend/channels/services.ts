import type { ChannelKind } from '../api-types.js';
import { discord } from './discord.js';
import type { ChannelService } from './service.js';
import { slack } from './slack.js';
import { telegram } from './telegram.js';
import { webhook } from './webhook.js';

export const SERVICES: Record<ChannelKind, ChannelService> = { discord, slack, telegram, webhook };
