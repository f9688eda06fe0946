import type { Adapter, AdapterPayload } from 'oidc-provider';

/** Keeps clients, grants and codes in memory. oidc-provider checks their expiry itself. */
export function createStore(): (model: string) => Adapter {
  const models = new Map<string, Map<string, AdapterPayload>>();
  return (model) => {
    const records = models.get(model) ?? new Map<string, AdapterPayload>();
    models.set(model, records);
    return {
      upsert: async (id, payload) => void records.set(id, payload),
      destroy: async (id) => void records.delete(id),
      find: async (id) => records.get(id),
      findByUid: async (uid) => [...records.values()].find((record) => record.uid === uid),
      findByUserCode: async (code) => [...records.values()].find((record) => record.userCode === code),
      async consume(id) {
        const record = records.get(id);
        if (record) record.consumed = Math.floor(Date.now() / 1000);
      },
      async revokeByGrantId(grantId) {
        for (const [id, record] of records) if (record.grantId === grantId) records.delete(id);
      },
    };
  };
}
