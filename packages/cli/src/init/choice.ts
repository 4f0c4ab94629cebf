/** A model, and how its provider is reached. It holds the names of variables, and never a key. */
export interface Choice {
  provider: string;
  model: string;
  baseUrl?: string;
  /** The variable that holds the address, if `baseUrl` does not. */
  urlVariable?: string;
  keyVariable?: string;
  api?: string;
}

export const nameOf = ({ provider, model }: Choice): string => `${provider}/${model}`;

/** A server chooses its models' names, and `${…}` in one must not read our environment. */
const literal = (text: string): string => JSON.stringify(text).replaceAll('${', () => '$${');
const reference = (variable: string): string => `"\${${variable}}"`;

function providerSection({ provider, baseUrl, urlVariable, keyVariable, api }: Choice): string[] {
  const fields = [
    baseUrl && `baseUrl: ${literal(baseUrl)},`,
    urlVariable && `baseUrl: ${reference(urlVariable)},`,
    api && `api: ${literal(api)},`,
    keyVariable && `apiKey: ${reference(keyVariable)}, // Read from the environment at each start.`,
  ].flatMap((field) => (field ? `        ${field}` : []));
  if (fields.length === 0) return [];
  return ['  models: {', '    providers: {', `      ${literal(provider)}: {`, ...fields, '      },', '    },', '  },'];
}

export function configText(choice: Choice): string {
  return [
    '// Threadkeep\'s config, in JSON5. "threadkeep doctor" checks it, and a running gateway follows each change.',
    '{',
    '  agents: {',
    '    defaults: {',
    '      // provider/id. With fallbacks: { primary: "…", fallbacks: ["…"] }',
    `      model: ${literal(nameOf(choice))},`,
    '    },',
    '  },',
    ...providerSection(choice),
    '  // To talk to it on Telegram, give a bot\'s token and your own user id, and run "threadkeep gateway":',
    '  // channels: { telegram: { botToken: "${TELEGRAM_BOT_TOKEN}", allowFrom: ["123456789"] } },',
    '  // commands: { ownerAllowFrom: ["telegram:123456789"] },',
    '}',
    '',
  ].join('\n');
}
