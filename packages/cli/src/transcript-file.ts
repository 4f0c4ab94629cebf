import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { printError } from './terminal.js';

/** Reads a transcript that the user named, and reports its damage. */
export async function openTranscript(path: string): ReturnType<typeof readTranscriptFile> {
  const transcript = await readTranscriptFile(path);
  for (const damage of transcript.damage) printError(`warning: ${damage}`);
  return transcript;
}
