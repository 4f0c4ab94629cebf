import { transform } from 'sucrase';

export const stripTypes = (source: string, filePath: string): string =>
  transform(source, { transforms: ['typescript'], disableESTransforms: true, filePath }).code;
