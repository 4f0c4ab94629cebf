import type { Artifact } from '@threadkeep/sdk';

/** What a file's name says about it. */
export interface FileName {
  kind: Artifact['kind'];
  /** The transcript that it is, was or accompanies, without `.jsonl`. */
  stem: string;
  sessionId: string;
  archivedAt?: number;
}

const KINDS: [RegExp, Artifact['kind']][] = [
  [/^(.+)\.jsonl\.(?:tmp|lock|lock\.reclaim)$/, 'temporary'],
  [/^(.+)\.jsonl\.(?:reset|deleted|bak)\.(\d{4}-\d\d-\d\dT[\d.-]+Z)$/, 'archive'],
  [/^(.+)\.jsonl\.bak-\d+-\d+$/, 'archive'],
  [/^(.+)\.checkpoint\.[\w-]+\.jsonl$/, 'checkpoint'],
  [/^(.+)\.trajectory(?:\.jsonl|-path\.json)$/, 'trajectory'],
  [/^(.+)\.jsonl$/, 'transcript'],
];

/** Undefined for a file that neither we nor OpenClaw made for a session. */
export function parseName(name: string): FileName | undefined {
  for (const [pattern, kind] of KINDS) {
    const [, stem, time] = pattern.exec(name) ?? [];
    if (stem === undefined) continue;
    const sessionId = stem.replace(/^\d{4}-[\dT-]+Z_/, '').replace(/-topic-.*/, '');
    return {
      kind,
      stem,
      sessionId,
      archivedAt: Date.parse(time?.replace(/T(\d\d)-(\d\d)-/, 'T$1:$2:') ?? '') || undefined,
    };
  }
  return undefined;
}
