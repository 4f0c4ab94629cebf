import { storageJsonl } from '@threadkeep/storage-jsonl';
import { memoryStorage, storageSuite } from '@threadkeep/testkit';
import { describe, test } from 'vitest';

describe('the storage contract, in memory', () => storageSuite(test, () => ({ plugin: memoryStorage() })));
describe('the storage contract, on files', () => storageSuite(test, () => ({ plugin: storageJsonl })));
