import type { Generated } from 'kysely';
import type { Flag } from '../schema.js';

export interface ChannelTables {
  /** Those that an admin added. `url` is a secret. `servers` is a JSON list of globs, empty for all. */
  channels: { id: Generated<number>; kind: string; name: string; url: string; servers: string; createdAt: number };
  /** The outbox: one row for each notice and channel, until that channel has taken it. */
  deliveries: {
    id: Generated<number>;
    /** Null for the webhook that the forwarder of `serverId` names at the time of sending. */
    channelId: number | null;
    serverId: number | null;
    /** Null when the notice is about the backend itself. */
    serverName: string | null;
    /** JSON. */
    notice: string;
    createdAt: number;
  };
  /** How posting to a URL has gone, under a hash of it. Whoever moves `notBefore` forward may post. */
  alertChannels: {
    key: string;
    notBefore: number;
    /** When `notBefore` was set. */
    updatedAt: Generated<number>;
    failures: number;
    problem: string | null;
    stopped: Flag;
  };
}
