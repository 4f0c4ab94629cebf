import { test } from 'node:test';
import { providerSuite } from 'threadkeep/testkit';
import plugin from './index.js';

providerSuite(test, plugin);
