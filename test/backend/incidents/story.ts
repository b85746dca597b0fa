import type { Notice } from '../../../src/backend/alerts/notice.js';
import type { Finding } from '../../../src/backend/diagnosis/types.js';

/** Each notice as "PHASE KIND". */
export const story = (notices: Notice[]) => notices.map(({ phase, kind }) => `${phase} ${kind}`);

export const counting = (incidents: Finding[]) => incidents.filter(({ severity }) => severity !== 'info');
