const isJpegFrame = (marker: number): boolean =>
  marker >= 0xc0 && marker <= 0xcf && ![0xc4, 0xc8, 0xcc].includes(marker);

/** The longer side of a PNG, GIF or JPEG in pixels, from its header; 0 for anything else. */
export function longestSide(image: Buffer): number {
  if (image.length < 24) return 0;
  if (image.toString('latin1', 1, 4) === 'PNG') return Math.max(image.readUInt32BE(16), image.readUInt32BE(20));
  if (image.toString('latin1', 0, 3) === 'GIF') return Math.max(image.readUInt16LE(6), image.readUInt16LE(8));
  for (let at = 2; at + 9 <= image.length && image[at] === 0xff; at += 2 + image.readUInt16BE(at + 2)) {
    if (isJpegFrame(image.readUInt8(at + 1))) return Math.max(image.readUInt16BE(at + 5), image.readUInt16BE(at + 7));
  }
  return 0;
}
