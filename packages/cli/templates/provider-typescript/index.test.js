import { test } from 'node:test';
import { loadPlugin } from 'threadkeep';
import { providerSuite } from 'threadkeep/testkit';

providerSuite(test, await loadPlugin('./index.ts'));
