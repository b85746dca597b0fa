import { z } from 'zod';
import { plural } from '../../../common/format.js';
import { openRunbooks } from '../../knowledge/runbooks.js';
import { renderPassage, UNTRUSTED_NOTICE, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, paragraphs, takeWithin } from '../text/layout.js';
import { defineTool, type Tool } from './tool.js';

const MAX_PASSAGES = 5;
const PASSAGE_LENGTH = 4000;

export const searchKnowledge: Tool = defineTool({
  name: 'search_knowledge',
  title: 'Search runbooks',
  description:
    "Finds passages in the team's own runbooks, best first. Use it once you know the symptom, to learn how this team " +
    'handles it. It matches words, not meaning, so ask in the language of the runbooks; Korean works.',
  input: { query: z.string().trim().min(1).max(1000).describe('A few keywords, or an exception name') },
  async answer({ query }, { context }) {
    const runbooks = await openRunbooks(context);
    if (!runbooks) return 'No runbooks are set up. Start the backend with --runbooks DIR, a folder of Markdown files.';
    const passages = runbooks.search(query);
    const blocks = passages.slice(0, MAX_PASSAGES).map((passage) => renderPassage(passage, PASSAGE_LENGTH));
    const shown = takeWithin(blocks, LIST_BUDGET - 500);
    const { skipped } = runbooks;
    return paragraphs(
      passages.length === 0
        ? `No match in ${plural(runbooks.fileCount, 'runbook')}. Try other words, or the runbooks' language.`
        : `${plural(passages.length, 'passage matches', 'passages match')}, best first.`,
      ...shown,
      shown.length < passages.length &&
        `${passages.length - shown.length} weaker ones are cut; other words bring them up.`,
      skipped.length > 0 && withEvidence(`${plural(skipped.length, 'file')} could not be read:`, skipped.slice(0, 5)),
      shown.length > 0 && UNTRUSTED_NOTICE,
    );
  },
});
