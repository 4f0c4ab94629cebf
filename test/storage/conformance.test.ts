import { storageJsonl } from '@threadkeep/storage-jsonl';
import { memoryStorage, storageSuite } from '@threadkeep/testkit';
import { describe, test } from 'vitest';

describe('T2–T6 in memory', () => storageSuite(test, () => ({ plugin: memoryStorage() })));
describe('T2–T6 on files', () => storageSuite(test, () => ({ plugin: storageJsonl })));
