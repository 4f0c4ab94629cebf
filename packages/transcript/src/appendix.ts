import { LEDGER_SECTION } from './ledger.js';

const APPENDIX = /\s*<appendix>\n[\s\S]*?\n<\/appendix>/g;

/** A summary followed by sections that were copied from the conversation, not written by the summariser. */
export function withAppendix(body: string, sections: readonly string[]): string {
  const appendix = sections.filter(Boolean).join('\n\n');
  return appendix ? `${body}\n\n<appendix>\n${appendix}\n</appendix>` : body;
}

/** A summary without its appendix and ledger, which each compaction makes anew. */
export function summaryBody(summary: string): string {
  return summary.replace(APPENDIX, '').replace(LEDGER_SECTION, '').trim();
}

/** The user's request that a summary's appendix quotes. */
export function quotedRequest(summary: string): string | undefined {
  return /<user>\n([\s\S]*?)\n<\/user>/.exec(
    summary.match(APPENDIX)?.findLast((appendix) => appendix.includes('<user>')) ?? '',
  )?.[1];
}
