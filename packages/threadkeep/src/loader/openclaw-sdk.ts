// What a provider plugin may import from `openclaw/plugin-sdk`. Importing anything else fails with its name.

export const definePluginEntry = <Entry>(entry: Entry): Entry => entry;

export const emptyPluginConfigSchema = (): object => ({ jsonSchema: { type: 'object', additionalProperties: false } });
