import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { defaultPlugins, optionalPlugins } from '@threadkeep/library';
import { CUSTOM_ENTRIES, CUSTOM_MESSAGES } from '@threadkeep/sdk';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const foldersIn = (folder) => readdirSync(join(ROOT, folder)).map((name) => join(folder, name));

/** Each line of a package's source that matches, with its place. */
function linesIn(folder, pattern) {
  const source = join(ROOT, folder, 'src');
  return readdirSync(source, { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .flatMap((name) =>
      readFileSync(join(source, name), 'utf8')
        .split('\n')
        .flatMap((line, index) =>
          pattern.test(line) ? [`${relative(ROOT, join(source, name))}:${index + 1}: ${line.trim()}`] : [],
        ),
    );
}

const VENDORS = (
  'openclaw openai anthropic claude gpt google gemini mistral deepseek qwen llama ollama openrouter bedrock azure ' +
  'vercel langchain postgres postgresql sqlite jsonl whatsapp imessage msteams'
).split(' ');
/** Plugins that are named after a slot, a registry or a word of the contract, which the kernel does know. */
const SLOTS = ['models', 'runner', 'tokenizer', 'workspace', 'inbox', 'commands'];
const WORDS = ['routing', 'delivery', 'compaction', 'usage'];

test('the kernel names no bundled plugin, channel or vendor, in code, messages or comments', () => {
  const plugins = [...defaultPlugins, ...optionalPlugins].map(({ name }) => name);
  const names = [...VENDORS, ...plugins.filter((name) => ![...SLOTS, ...WORDS].includes(name))];
  const any = plugins.join('|');
  const pattern = new RegExp(
    [`\\b(${names.join('|')})`, `\\b(${any})["\`]? plugin`, `plugin ["\`](${any})`, `@threadkeep/(${any})'`].join('|'),
    'i',
  );
  expect(['a Slack key', 'Add the routing plugin.', 'plugin "inbox"'].every((text) => pattern.test(text))).toBe(true);
  expect(linesIn('packages/kernel', pattern)).toEqual([]);
});

test('the types of stored entries are written out only in the sdk', () => {
  const types = [...Object.values(CUSTOM_ENTRIES), ...Object.values(CUSTOM_MESSAGES)];
  expect(new Set(types).size).toBe(types.length);
  const others = [...foldersIn('packages'), ...foldersIn('plugins').flatMap(foldersIn)].filter(
    (folder) => !/\.json$|\bsdk$/.test(folder),
  );
  expect(others.flatMap((folder) => linesIn(folder, /'threadkeep\.(?!json')\w+'/))).toEqual([]);
});
