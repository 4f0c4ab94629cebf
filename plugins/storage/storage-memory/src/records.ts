import type { Records } from '@threadkeep/sdk';
import { type Data, lineBytes, stored } from './data.js';

export function createRecords(data: Data): Records {
  return {
    async trimLog(name, { maxBytes, keepLines }) {
      const records = data.logs.get(name) ?? [];
      if (lineBytes(records) > maxBytes) data.logs.set(name, records.slice(-keepLines));
    },
    async appendLog(name, record) {
      data.logs.set(name, [...(data.logs.get(name) ?? []), ...stored([record])]);
    },
    async removeFromLog(name, matches) {
      const kept = (data.logs.get(name) ?? []).filter((record) => !matches(record));
      if (kept.length > 0) data.logs.set(name, kept);
      else data.logs.delete(name);
    },
    readLog: async (name) => data.logs.get(name) ?? [],
    readDocument: async (name) => data.documents.get(name),
    async updateDocument(name, change) {
      const value = change(data.documents.get(name));
      data.documents.set(name, stored(value));
      return value;
    },
    names: async () => ({ logs: [...data.logs.keys()], documents: [...data.documents.keys()] }),
  };
}
