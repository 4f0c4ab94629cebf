import {
  compactionExtractive,
  compactionMasking,
  compactionObservations,
  compactionSafeguard,
} from '@threadkeep/library';
import { providerSuite } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';

describe('extractive', () => providerSuite(test, compactionExtractive));
describe('masking', () => providerSuite(test, compactionMasking));
describe('observations', () => providerSuite(test, compactionObservations));
describe('safeguard', () => providerSuite(test, compactionSafeguard));

test('the provider suite fails a provider that forgets, overruns or shares', async () => {
  let all = '';
  const summarize = ({ messages }) => (all += JSON.stringify(messages));
  const checks = [];
  providerSuite((name, run) => checks.push([name, run]), {
    id: 'bad',
    register: (api) => api.registerCompactionProvider({ id: 'bad', label: '', summarize }),
  });
  const failed = [];
  for (const [name, run] of checks) await run().catch(() => failed.push(name));
  expect(failed).toEqual(
    [/previous summary/, /budget/, /one session into another/].map((name) => expect.stringMatching(name)),
  );
});
