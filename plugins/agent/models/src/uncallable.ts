import { unknownApi } from './apis/index.js';
import { chosenNames, parseName, unknownModel } from './names.js';
import { describeProvider } from './providers.js';
import type { Settings } from './settings.js';

/** For each of the agents' models whose provider or API is unknown, the cause and the fix. It asks no server. */
export function uncallableModels(settings: Settings, apis: readonly string[]): string[] {
  return [...new Set(chosenNames(settings))].flatMap((name) => {
    const ref = parseName(settings, name);
    if (!ref) return unknownModel(settings, name);
    const provider = describeProvider(ref.provider, settings['models.providers'][ref.provider], {});
    return apis.includes(provider.api) ? [] : unknownApi(name, provider, apis);
  });
}
