import { Lexer, type MarkedToken, type Token } from 'marked';
import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { CodeBlock } from './code-block.js';

/** Only the fragment is kept, so no link can lead away, whatever a log line has talked the model into. */
const OUR_PAGE = /#\/(?:servers\/[^?#]+(?:\?(?!.*token=)[^#]*)?)?$/;

/** Markdown as elements, never as an HTML string: markup stays text, and no image is loaded. */
export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{renderAll(Lexer.lex(text))}</div>, [text]);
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
