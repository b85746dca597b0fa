export interface RunbookPassage {
  /** Relative to the runbook folder. */
  file: string;
  heading: string;
  text: string;
}

const PASSAGE_LENGTH = 1500;

const FRONT_MATTER = /^---\n.*?\n---\n/s;
const FENCE = /^ {0,3}(`{3,}|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(.*)/;
const UNDERLINE = /^ {0,3}(?:=+|-{3,})$/;

/** One passage for each section, named by the headings above it. A long section is cut between its lines. */
export function splitPassages(file: string, markdown: string): RunbookPassage[] {
  const passages: RunbookPassage[] = [];
  const trail: string[] = [];
  let body: string[] = [];
  let length = 0;
  let fence: string | undefined;

  const flush = (): void => {
    const text = body.join('\n').trim();
    if (text) passages.push({ file, heading: trail.filter(Boolean).join(' > '), text });
    body = [];
    length = 0;
  };
  const enter = (depth: number, heading: string): void => {
    flush();
    trail.length = depth - 1;
    trail.push(heading.trim().slice(0, 200));
  };

  for (const rawLine of markdown.replace(/\r\n?/g, '\n').replace(FRONT_MATTER, '').split('\n')) {
    const line = rawLine.trimEnd();
    const heading = fence ? null : HEADING.exec(line);
    if (heading) {
      enter(heading[1]?.length ?? 1, heading[2] ?? '');
    } else if (!fence && UNDERLINE.test(line) && body.at(-1) && !body.at(-2)) {
      enter(line.includes('=') ? 1 : 2, body.pop() ?? '');
    } else {
      // Prefer to cut between paragraphs, outside code.
      if (length > PASSAGE_LENGTH * (line || fence ? 2 : 1)) flush();
      const mark = FENCE.exec(line)?.[1];
      if (mark && (!fence || mark.startsWith(fence))) fence = fence ? undefined : mark;
      body.push(line);
      length += line.length + 1;
    }
  }
  flush();
  return passages;
}
