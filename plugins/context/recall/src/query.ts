import type { TermPattern } from '@threadkeep/sdk';
import { inflectionsOf } from './inflections.js';
import { SIGILS, type Term, type Word, wordsOf } from './terms.js';

const MAX_TERMS = 64;

/** One term of a query, and the ways in which a passage can hold it. */
export interface QueryTerm {
  exact: TermPattern;
  /** The same word with another ending, as near as that can be told without knowing its language. */
  close?: TermPattern;
  distant?: TermPattern;
  writer: TermPattern;
  date: TermPattern;
}

export interface Query {
  terms: QueryTerm[];
  /** Several words are a question, which nearby messages may answer. */
  isQuestion: boolean;
  /** One word such as `OPS-58213`. Its first term is all of it. */
  isIdentifier: boolean;
}

async function toQueryTerm(term: Term): Promise<QueryTerm> {
  return {
    exact: { terms: [term.text] },
    ...(term.word === undefined ? {} : await inflectionsOf(term.word, term.text)),
    writer: { terms: [SIGILS.writer + term.text] },
    date: { terms: [SIGILS.date + term.text] },
  };
}

/** Only letters and digits are taken from the text, so none of it can be a database's query syntax. */
export async function parseQuery(text: string): Promise<Query> {
  const all = [...wordsOf(text)];
  const telling = all.filter(({ word }) => !word.isStop);
  const words = telling.length > 0 ? telling : all;
  const terms = new Map(words.flatMap(({ word }) => word.terms.map((term) => [term.text, term])));
  return {
    terms: await Promise.all([...terms.values()].slice(0, MAX_TERMS).map(toQueryTerm)),
    isQuestion: words.length > 1,
    isIdentifier: words.length === 1 && words.every(({ word, written }) => word.isAscii && /[\d_./:@]/.test(written)),
  };
}

/** Whether a word of a text is one of the ways to hold a term. */
export function holds({ terms }: Word, { exact, close, distant }: QueryTerm): boolean {
  const texts = terms.flatMap(({ text, spellings = [] }) => [text, ...spellings]);
  return [exact, close, distant].some((pattern) =>
    texts.some((text) => pattern?.terms.includes(text) || pattern?.prefixes?.some((prefix) => text.startsWith(prefix))),
  );
}
