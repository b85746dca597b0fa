const LEVEL = /\b(?:WARN(?:ING)?|ERROR|FATAL|SEVERE|CRITICAL)\b\]?|\[(?:warn|error|crit)\]/;
const FIELDS = /^(?:\s+|\[[^\]]*\]|\S*\d\S*|[-:|]+|[\w$]+(?:\.[\w$]+)+:?(?=\s))*/;

/** A record's first line without its time, level, thread and ids. */
export function dropHeader(line: string): string {
  const level = LEVEL.exec(line.slice(0, 160));
  return line.slice(level ? level.index + level[0].length : 0).replace(FIELDS, '');
}
