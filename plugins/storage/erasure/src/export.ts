import type { DumpedTranscript, Host, Route, SessionRow } from '@threadkeep/sdk';

/** All that is stored for one key. */
export interface ExportedSession {
  key: string;
  row?: SessionRow;
  transcripts: DumpedTranscript[];
  /** What the `exportSession` taps added, by name. */
  data: Record<string, unknown>;
}

export async function exportSession(host: Host, route: Route): Promise<ExportedSession> {
  const { key } = route;
  const row = await host.use('storage').get(key);
  const transcripts: DumpedTranscript[] = [];
  for await (const transcript of host.use('upkeep').dump(key)) transcripts.push(transcript);
  const data = new Map<string, unknown>();
  const add = (name: string, value: unknown): void => {
    if (data.has(name)) throw new Error(`the export already has "${name}". Use another name.`);
    data.set(name, value);
  };
  await host.call('exportSession', { route, row, add });
  return { key, row, transcripts, data: Object.fromEntries(data) };
}
