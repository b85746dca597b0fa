import { Lexer, type MarkedToken, type Token, Tokenizer, type Tokens } from 'marked';
import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { CodeBlock } from './code-block.js';

/** Only the fragment is kept, so no link can lead away, whatever a log line has talked the model into. */
const OUR_PAGE = /#\/(?:servers\/[^?#]+(?:\?(?!.*token=)[^#]*)?)?$/;

const CJK = /[\p{sc=Hangul}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
const CJK_AFTER_STAR = new RegExp(`(?<=\\*)${CJK.source}`, 'gu');

/** Markdown's rules assume English spacing and punctuation. */
class CjkTokenizer extends Tokenizer {
  /** One tilde is a range, as in `10~20ms, 30~40ms`. */
  override del(source: string, masked: string, before?: string): Tokens.Del | undefined {
    return source.startsWith('~~') ? super.del(source, masked, before) : undefined;
  }

  /** A star beside punctuation counts only at a word's edge. In `**50%**가` no space marks that edge, so the particle does. */
  override emStrong(source: string, masked: string, before: string = ''): Tokens.Em | Tokens.Strong | undefined {
    if (!source.startsWith('*')) return super.emStrong(source, masked, before);
    const edged = masked.replace(CJK_AFTER_STAR, (letter) => '.'.repeat(letter.length));
    return super.emStrong(source, edged, CJK.test(before) ? '.' : before);
  }
}

/** Markdown as elements, never as an HTML string: markup stays text, and no image is loaded. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    const tokens = Lexer.lex(text, { gfm: true, tokenizer: new CjkTokenizer() });
    return <div class="markdown">{renderAll(tokens)}</div>;
  }, [text]);
}

function renderAll(tokens: Token[]): ComponentChildren {
  return tokens.map((token) => render(token as MarkedToken));
}

function render(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
    case 'def':
      return null;
    case 'heading':
      return <h3>{renderAll(token.tokens)}</h3>;
    case 'paragraph':
      return <p>{renderAll(token.tokens)}</p>;
    case 'blockquote':
      return <blockquote>{renderAll(token.tokens)}</blockquote>;
    case 'list': {
      const items = token.items.map((item, index) => <li key={index}>{renderAll(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'table':
      return (
        <div class="scroll-x">
          <table>
            <thead>
              <tr>
                {token.header.map((cell, index) => (
                  <th key={index}>{renderAll(cell.tokens)}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {token.rows.map((row, rowIndex) => (
                <tr key={rowIndex}>
                  {row.map((cell, index) => (
                    <td key={index}>{renderAll(cell.tokens)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      );
    case 'code':
      return <CodeBlock text={token.text} />;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'strong':
      return <strong>{renderAll(token.tokens)}</strong>;
    case 'em':
      return <em>{renderAll(token.tokens)}</em>;
    case 'del':
      return <del>{renderAll(token.tokens)}</del>;
    case 'br':
      return <br />;
    case 'hr':
      return <hr />;
    case 'link': {
      const page = OUR_PAGE.exec(token.href)?.[0];
      if (page) return <a href={page}>{renderAll(token.tokens)}</a>;
      return token.text === token.href ? token.text : [renderAll(token.tokens), ` (${token.href})`];
    }
    case 'image':
      return `[image: ${token.text}]`;
    case 'text':
      return token.tokens ? renderAll(token.tokens) : token.text;
    case 'escape':
      return token.text;
    default:
      return token.raw;
  }
}
