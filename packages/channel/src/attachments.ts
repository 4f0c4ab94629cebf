import { type ImageContent, messageOf } from '@threadkeep/sdk';
import { sliceText } from '@threadkeep/transcript';
import { withDeadline } from '@threadkeep/util';
import type { Account } from './account.js';
import { download, Unusable } from './download.js';
import { pdfText } from './pdf.js';
import type { Attachment } from './platform.js';
import { framed, named } from './quotes.js';

const LIMITS = { files: 10, megabytes: 50, documentChars: 100_000, ms: 20_000 };
const IMAGE = /^image\/(png|jpeg|gif|webp)\b/i;
const TEXT = /^text\/|^application\/(.+\+)?(json|x-ndjson|xml|x-yaml|yaml|toml|javascript|x-sh|sql)\b/i;
/** Platforms call what they do not know `application/octet-stream`. */
const TEXT_NAME =
  /\.(txt|md|csv|tsv|log|jsonl?|ya?ml|toml|ini|xml|html?|css|sql|sh|[cm]?[jt]sx?|py|rb|go|rs|java|kt|cs|cpp|[ch]|diff|patch)$/i;

/** What the model gets of a message's attachments. */
export interface Opened {
  images: ImageContent[];
  /** One for each attachment, with its text if it has any. */
  notes: string[];
}

function formatOf({ mimeType = '', name = '' }: Attachment): 'image' | 'pdf' | 'text' | undefined {
  if (IMAGE.test(mimeType)) return 'image';
  if (mimeType === 'application/pdf' || /\.pdf$/i.test(name)) return 'pdf';
  return TEXT.test(mimeType) || TEXT_NAME.test(name) ? 'text' : undefined;
}

function plainText(bytes: Buffer): string {
  const text = new TextDecoder().decode(bytes);
  if (text.includes('\0')) throw new Unusable('it is not UTF-8 text');
  return text;
}

function describeDocument(what: string, text: string): string {
  const start = sliceText(text, 0, LIMITS.documentChars);
  return framed(start === text ? `${what}.` : `${what}. Only its first ${start.length} characters follow.`, start);
}

/** Downloads what a model can use. Whatever goes wrong with a file, the model is told of it, and the message goes on. */
export async function openAttachments(
  account: Account,
  attachments: readonly Attachment[],
  stop: AbortSignal,
): Promise<Opened> {
  const opened: Opened = { images: [], notes: [] };
  const ends = performance.now() + LIMITS.ms;
  let maxBytes = Math.min(account.settings.mediaMaxMb, LIMITS.megabytes) * 2 ** 20;
  const inTime = <Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> =>
    withDeadline({ ms: Math.max(1, Math.round(ends - performance.now())), what: 'Opening it', signal: stop }, work);

  async function open(attachment: Attachment, what: string, index: number): Promise<string> {
    const format = formatOf(attachment);
    const platform = await account.platform();
    const { ref } = attachment;
    const locate = attachment.locate?.bind(attachment) ?? (ref ? platform.locate?.bind(platform, ref) : undefined);
    if (!format || !locate) return `[${what}, which you cannot open.]`;
    if (index >= LIMITS.files) throw new Unusable('there are too many');
    const { fileOrigins = [] } = platform;
    const bytes = await inTime((signal) => download({ ...attachment, locate }, { fileOrigins, maxBytes, signal }));
    maxBytes -= bytes.length;
    if (format === 'text') return describeDocument(what, plainText(bytes));
    if (format === 'pdf')
      return describeDocument(what, await inTime((signal) => pdfText(bytes, LIMITS.documentChars, signal)));
    opened.images.push({ type: 'image', data: bytes.toString('base64'), mimeType: attachment.mimeType ?? '' });
    return `[${what}.]`;
  }

  for (const [index, attachment] of attachments.entries()) {
    const { kind, name } = attachment;
    const what = `Attached: ${kind}${name ? ` ${named(name)}` : ''}`;
    try {
      opened.notes.push(await open(attachment, what, index));
    } catch (error) {
      // Unacknowledged, the message comes again after the restart, and its file can be fetched then.
      stop.throwIfAborted();
      account.api.log.info(`A file was not opened. ${account.describe(error)}`);
      opened.notes.push(
        `[${what}, which you cannot open: ${error instanceof Unusable ? messageOf(error) : 'its download failed'}.]`,
      );
    }
  }
  return opened;
}
