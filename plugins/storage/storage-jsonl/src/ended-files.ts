import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { namesIn, pacer } from '@threadkeep/util';

const ARCHIVE_SUFFIX = /\.(reset|deleted)\.[\dTZ.-]+$/;
/** A folder that changed as recently as this may change again without a new modification time. */
const CLOCK_TICK_MS = 2000;

/** The last file, by name, for each name that a transcript had before it was archived or given a time as a successor. */
interface Listing {
  /** The folder's modification time, if any later change is sure to move it. */
  changedAt?: number;
  byOriginal: Map<string, string>;
  successors: Map<string, string>;
}

const changedAtOf = (folder: string): number | undefined => statSync(folder, { throwIfNoEntry: false })?.mtimeMs;

async function list(folder: string): Promise<Listing> {
  const changedAt = changedAtOf(folder) ?? Infinity;
  const listing: Listing = { byOriginal: new Map(), successors: new Map() };
  if (Date.now() - changedAt > CLOCK_TICK_MS) listing.changedAt = changedAt;
  const keepLast = (names: Map<string, string>, under: string, name: string): void => {
    if (name > (names.get(under) ?? '')) names.set(under, name);
  };
  const pace = pacer();
  for (const name of await namesIn(folder)) {
    const original = name.replace(ARCHIVE_SUFFIX, '');
    const time = original.indexOf('Z_');
    if (time >= 0) keepLast(listing.successors, original.slice(time + 2), name);
    if (original !== name) keepLast(listing.byOriginal, original, name);
    await pace();
  }
  return listing;
}

/** Finds the files of ended sessions. A folder of 50,000 sessions is too large to list for each of them. */
export class EndedFiles {
  readonly #listings = new Map<string, Listing>();

  /**
   * Where the transcript that was at `path` is now, or `path` itself if it is nowhere.
   * @param plainName The name that its session id gives.
   * @param listed The folders that this caller has had listed, and need not be again.
   */
  async find(path: string, plainName: string, listed = new Set<string>()): Promise<string> {
    const folder = dirname(path);
    const lookUp = ({ successors, byOriginal }: Listing): string =>
      join(folder, successors.get(plainName) ?? byOriginal.get(basename(path)) ?? basename(path));

    const known = this.#listings.get(folder);
    if (known) {
      const found = lookUp(known);
      if (listed.has(folder) || existsSync(found)) return found;
      if (known.changedAt !== undefined && known.changedAt === changedAtOf(folder)) return found;
    }
    const listing = await list(folder);
    this.#listings.set(folder, listing);
    listed.add(folder);
    return lookUp(listing);
  }
}
