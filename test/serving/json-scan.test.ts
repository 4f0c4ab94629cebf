import { JsonScan } from '@threadkeep/formats/wire';
import fc from 'fast-check';
import { expect, test } from 'vitest';

test('a body’s fields are found wherever its chunks end, whatever its strings hold', () => {
  const text = fc.string({ unit: fc.constantFrom('"', '\\', ',', '{', ']', 'é', 'a') });
  const body = fc.dictionary(text, fc.oneof(text, fc.array(text)), { minKeys: 1 });
  const property = fc.property(body, fc.integer({ min: 1, max: 9 }), (fields, size) => {
    const bytes = Buffer.from(JSON.stringify(fields));
    const scan = new JsonScan();
    for (let start = 0; start < bytes.length; start += size) scan.add(bytes.subarray(start, start + size));
    const members = scan.boundaries
      .slice(1)
      .map((end, index) => bytes.toString('utf8', scan.boundaries[index] + 1, end));
    expect(members).toEqual(
      Object.entries(fields).map((member) => member.map((each) => JSON.stringify(each)).join(':')),
    );
  });
  fc.assert(property, { seed: 20_270_104, numRuns: 300 });
});
