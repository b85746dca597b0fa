import type { Generated } from 'kysely';

/** The ranges that a stretch of one server's events covers. */
export interface Extent {
  firstSeq: number;
  lastSeq: number;
  firstAt: number;
  lastAt: number;
  firstReceivedAt: number;
  lastReceivedAt: number;
}

/** Every event of one server from `firstSeq` to `lastSeq`, compressed. Only retention changes it, by dropping its start. */
export interface BlocksTable extends Extent {
  /** Rises in the order in which a server's blocks were committed, which need not be that of their events. */
  id: Generated<number>;
  serverId: number;
  textBytes: number;
  /** About how much room it takes, with its ids. */
  storedBytes: number;
  /** JSON of `SourceCount[]`. */
  counts: string;
  filter: Uint8Array;
  data: Uint8Array;
}

export type SourceCount = [source: string | null, severity: number, count: number];

export interface BlockTables {
  blocks: BlocksTable;
  /** The lowest and highest id of each stream whose ids rise within a block. */
  sealedIdRanges: { serverId: number; stream: string; firstId: string; lastId: string; blockId: number };
  /** The ids in blocks that no range covers, such as random ones. */
  sealedIds: { serverId: number; eventId: string };
}
