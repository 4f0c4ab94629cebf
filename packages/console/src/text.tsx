// How a message’s text is shown: plain or as Markdown, with the words of a search marked.
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { type ComponentChildren, createContext, h, type JSX } from 'preact';
import { useContext, useMemo } from 'preact/hooks';

const SPACED_SCRIPTS = '\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}';
/** A search also finds other forms of a word, which mostly differ in their last letters. */
const ENDING = /(?<=^\p{L}{4,})\p{L}{1,2}$/u;

/** What was searched for, for the texts below. */
export const SearchedFor = createContext<string | undefined>(undefined);

function patternOf(query: string | undefined): RegExp | undefined {
  const words = query?.match(/[\p{L}\p{N}\p{M}]+/gu)?.toSorted((a, b) => b.length - a.length);
  if (!words) return undefined;
  const stems = words.map((word) => (word.length < 4 ? word : `${word.replace(ENDING, '')}[${SPACED_SCRIPTS}]*`));
  return new RegExp(`((?<![${SPACED_SCRIPTS}])(?:${stems.join('|')})(?![${SPACED_SCRIPTS}]))`, 'iu');
}

type Tag = 'pre' | 'code' | 'div' | 'p' | 'span';

/** Plain text, with the words of a search marked. With `tag`, it is in such an element, which keeps its line breaks. */
export function Text({ children: text, tag }: { children: string; tag?: Tag }): JSX.Element {
  const pattern = patternOf(useContext(SearchedFor));
  const parts = pattern ? text.split(pattern) : [text];
  const marked = parts.map((part, place) => (place % 2 === 1 ? <mark key={place}>{part}</mark> : part));
  if (!tag) return <>{marked}</>;
  return h(tag, tag === 'pre' || tag === 'code' ? null : { class: 'text' }, marked);
}

// The parser gives only tokens, and elements are made from those, so a model's text never becomes markup.

/** The parser is slow on long texts that are built to trouble it. */
const LONGEST_PARSED_CHARS = 25_000;
const SAFE_LINK = /^(https?:\/\/|mailto:)/i;

/** Only a lone entity, such as `&amp;`, is ever given to the browser's parser. */
const withCharacters = (text: string): string =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, 'text/html').body.textContent || entity,
  );

/** A link's text can lie, so its host is shown beside it. An image is only a link, since loading it would tell its host. */
function link({ href, raw }: Tokens.Link | Tokens.Image, label: ComponentChildren, text: string): ComponentChildren {
  if (!SAFE_LINK.test(href) || !URL.canParse(href)) return <Text>{raw}</Text>;
  const { host } = new URL(href);
  return (
    <>
      <a href={href} title={href} target="_blank" rel="noopener noreferrer">
        {label}
      </a>
      {host && text !== href && <span class="quiet"> ({host})</span>}
    </>
  );
}

function table({ header, rows }: Tokens.Table): JSX.Element {
  return (
    <table tabIndex={0}>
      <thead>
        <tr>
          {header.map(({ tokens }, column) => (
            <th key={column}>{elements(tokens)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map(({ tokens }, column) => (
              <td key={column}>{elements(tokens)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function element(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case 'space':
    case 'def':
      return undefined;
    case 'paragraph':
      return <p>{elements(token.tokens)}</p>;
    case 'heading':
      // A message's headings are no part of the page's outline.
      return <p class="heading">{elements(token.tokens)}</p>;
    case 'code':
      return <Text tag="pre">{token.text}</Text>;
    case 'blockquote':
      return <blockquote>{elements(token.tokens)}</blockquote>;
    case 'list': {
      const items = token.items.map((item, place) => <li key={place}>{elements(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return table(token);
    case 'hr':
      return <hr />;
    case 'br':
      return <br />;
    case 'strong':
      return <strong>{elements(token.tokens)}</strong>;
    case 'em':
      return <em>{elements(token.tokens)}</em>;
    case 'del':
      // One tilde is more often "about" or a range than a deletion.
      return token.raw.startsWith('~~') ? <del>{elements(token.tokens)}</del> : <>~{elements(token.tokens)}~</>;
    case 'codespan':
      return <Text tag="code">{token.text}</Text>;
    case 'link':
      return link(token, elements(token.tokens), token.text);
    case 'image':
      return link(token, `Image: ${token.text}`, '');
    case 'text':
      return token.tokens ? elements(token.tokens) : <Text>{withCharacters(token.text)}</Text>;
    case 'html':
      return token.block ? <Text tag="p">{token.raw.trimEnd()}</Text> : <Text>{token.raw}</Text>;
    case 'escape':
      return token.text;
    default:
      return <Text tag="span">{token.raw}</Text>;
  }
}

const elements = (tokens: readonly Token[]): ComponentChildren => tokens.map((token) => element(token as MarkedToken));

function parse(text: string): ComponentChildren {
  try {
    return text.length > LONGEST_PARSED_CHARS ? undefined : elements(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // It is nested too deep for the stack.
    return undefined;
  }
}

export function Markdown({ children: text }: { children: string }): JSX.Element {
  const parsed = useMemo(() => parse(text), [text]);
  return parsed ? <div class="text markdown">{parsed}</div> : <Text tag="div">{text}</Text>;
}
