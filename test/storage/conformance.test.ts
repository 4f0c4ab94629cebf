import { storageJsonl } from '@threadkeep/storage-jsonl';
import { memoryStorage, storageSuite } from '@threadkeep/testkit';
import { describe, test } from 'vitest';

describe('S1 S3 T2–T6 in memory', () => storageSuite(test, () => ({ plugin: memoryStorage() })));
describe('S1 S3 T2–T6 on files', () => storageSuite(test, () => ({ plugin: storageJsonl })));
