import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { describeFileError, UserError } from '../../common/errors.js';
import { type ConfigProblem, type ConfigSource, configError, type KeyPath } from './config-source.js';
import { expandValues } from './variables.js';

const MAX_FILE_BYTES = 1024 * 1024;

// The parser's own messages can quote the file, secrets included.
const SYNTAX_FIXES: Record<string, string> = {
  TAB_AS_INDENT: 'a tab is used to indent; use spaces',
  DUPLICATE_KEY: 'this key is given twice; keep one',
  BAD_INDENT: 'the indentation is uneven, or a bracket is left open; line this key up with its neighbours',
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape; use 'single quotes'",
  MISSING_CHAR: 'a colon, dash or closing quote is missing, or the indentation is uneven',
  MULTILINE_IMPLICIT_KEY: 'write `key: value`, with a space after the colon',
  BLOCK_AS_IMPLICIT_KEY: "the next line is indented too far, or the value holds ': ' and needs 'quotes'",
  MULTIPLE_DOCS: 'a second document starts here; remove the `---`',
};
const QUOTE_FIX = "not valid YAML; check the indentation, and put a value that starts with a symbol in 'quotes'";

export function fileSource(file: string, env: NodeJS.ProcessEnv): ConfigSource {
  const lines = new LineCounter();
  const document = parseDocument(readText(file), { lineCounter: lines, merge: true, logLevel: 'error' });
  const lineAt = (offset: number): number => Math.max(lines.linePos(offset).line, 1);

  const syntax = new Map<number, string>();
  for (const { pos, code } of [...document.errors, ...document.warnings].reverse()) {
    syntax.set(lineAt(pos[0]), SYNTAX_FIXES[code] ?? QUOTE_FIX);
  }
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document))
        syntax.set(lineAt(alias.range?.[0] ?? 0), "put a value that starts with * in 'quotes'");
    },
    // As typed, so that a token of digits keeps its leading zeros and reads like one from a variable.
    Scalar(_, scalar) {
      if (typeof scalar.value === 'number' || typeof scalar.value === 'boolean') scalar.value = scalar.source;
    },
  });
  if (syntax.size === 0 && document.contents && !isMap(document.contents) && document.toJS() !== null) {
    syntax.set(1, 'expected `key: value` lines, starting with `server: NAME`');
  }
  if (syntax.size > 0) {
    throw configError(
      file,
      [...syntax].sort(([a], [b]) => a - b).map(([line, fix]) => `${file}:${line}: ${fix}`),
    );
  }

  const problems: ConfigProblem[] = [];
  return {
    origin: file,
    folder: dirname(resolve(file)),
    values: expandValues(document.toJS() ?? {}, env, problems) as Record<string, unknown>,
    problems,
    locate(path) {
      const line = lineAt(offsetOf(document, path));
      return { line, label: `${file}:${line}: ${keyName(path)}` };
    },
  };
}

function readText(file: string): string {
  let text: string;
  try {
    if (statSync(file).size > MAX_FILE_BYTES) throw new Error('it is over 1 MB, so it is not a config');
    text = new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const cause = describeFileError(error, {
      ENOENT: 'there is no such file; correct --config, or write one with `server-doctor-forwarder init`',
      EISDIR: 'it is a folder (Docker makes one when the file to mount is missing); name the file',
      ERR_ENCODING_INVALID_ENCODED_DATA: 'it is in another encoding, such as UTF-16 or ANSI; save it as UTF-8',
    });
    throw new UserError(`Cannot read ${file}: ${cause}`, 2);
  }
  // Text copied from a web page is often indented with no-break spaces, which YAML takes as part of a key.
  return text.replace(/\r\n?/g, '\n').replace(/^[ \u00a0-]+|:\u00a0/gm, (gap) => gap.replaceAll('\u00a0', ' '));
}

/** Of the key, or of its nearest parent when the key is missing. */
function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(item)) break;
    offset = item.range?.[0] ?? offset;
    node = pair ? pair.value : item;
  }
  return offset;
}

/** Only the leading word of a key is shown, since `token:abc` with no space is a key too. */
function keyName(path: KeyPath): string {
  const show = (step: PropertyKey): string =>
    typeof step === 'number' ? `[${step}]` : `.${String(step).replace(/^([\p{L}\p{N}_.-]{0,24}).*$/su, '$1')}`;
  return path.map(show).join('').slice(1);
}
