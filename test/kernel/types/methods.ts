// A test compiles this file strictly. Each expected error must be one.
import { callPlugin, type PluginApi, z } from '@threadkeep/sdk';

declare module '@threadkeep/sdk' {
  interface Methods {
    'shop.stock': (params: { sku: string }) => { count: number };
  }
}

export async function useMethods(api: PluginApi): Promise<number | undefined> {
  const about = { description: '', params: z.object({}) };
  api.registerMethod({ ...about, name: 'shop.stock', run: () => ({ count: 1 }) });
  api.registerMethod({ ...about, name: 'shop.undeclared', run: () => 'anything' });
  // @ts-expect-error The result is not the declared one.
  api.registerMethod({ ...about, name: 'shop.stock', run: () => ({ count: 'many' }) });
  // @ts-expect-error A check returns findings.
  api.registerMethod({ ...about, name: 'shop.check', run: () => true });
  // @ts-expect-error A parameter is missing.
  await callPlugin(api, 'shop.stock', {});
  // @ts-expect-error Nothing declares it.
  await callPlugin(api, 'shop.undeclared', {});
  return (await callPlugin(api, 'shop.stock', { sku: 'a' }))?.count;
}
