import { clip } from '../../common/format.js';
import type { QueuedNotice } from '../alerts/notice.js';
import { linkTo } from './message.js';
import type { ChannelService, PostAttempt, RenderOptions, ServiceReply } from './service.js';

/** Raise it only for a change that is more than a new field. */
const BODY_VERSION = 1;

export const webhook: ChannelService = {
  label: 'The webhook',
  urlForm: 'https://HOST/PATH',
  acceptsUrl: () => true,
  gapMs: 1000,
  // With their text cut, this keeps a body below the 100 KB that Express takes by default.
  maxNotices: 10,

  render(notices: QueuedNotice[], { publicUrl }: RenderOptions): object {
    const alerts = notices.map((notice) => ({
      id: notice.id,
      serverName: notice.serverName,
      incidentId: notice.incidentId ?? null,
      phase: notice.phase,
      severity: notice.severity,
      kind: notice.kind,
      headline: clip(notice.headline, 300),
      detail: clip(notice.detail, 1200),
      evidence: (notice.evidence ?? []).slice(0, 5).map((line) => clip(line, 250)),
      group: notice.group ?? null,
      since: notice.since,
      until: notice.until ?? null,
      raisedAt: notice.createdAt,
      quiet: notice.quiet ?? false,
      link: linkTo(notice, publicUrl),
    }));
    return { version: BODY_VERSION, alerts };
  },

  /** Only 410 is final. Any other failure may be temporary, as a 404 is during a deploy. */
  interpret({ status }: ServiceReply): PostAttempt | undefined {
    return status === 410 ? { outcome: 'gone', problem: 'The webhook answered 410: it is gone for good.' } : undefined;
  },
};
