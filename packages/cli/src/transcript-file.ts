import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { warn } from './terminal.js';

/** Reads a transcript that the user named, and reports its damage. */
export async function openTranscript(path: string): ReturnType<typeof readTranscriptFile> {
  const transcript = await readTranscriptFile(path);
  transcript.damage.forEach(warn);
  return transcript;
}
