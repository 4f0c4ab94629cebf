import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readConversation } from '@threadkeep/eval';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { describe, expect, test, vi } from 'vitest';
import { corpus, tempDir } from '../support/files.js';
import {
  asJson,
  asLines,
  chatGptConversation,
  chatGptNode,
  claudeAnswer,
  claudeUser,
  FILES,
  GIST,
  ms,
  openCodeMessage,
  openCodeTool,
  rollout,
  said,
  text,
} from './agent-files.js';

function gistOf(message) {
  const speaker = message.role === 'toolResult' ? `${message.toolCallId} ${message.toolName}` : message.role;
  const calls = toolCalls(message).map((call) => `${call.id}=${call.name}${JSON.stringify(call.arguments)}`);
  return [`${speaker}:`, textOf(message), ...calls].filter(Boolean).join(' ');
}

async function readPath(path, number) {
  const warnings = [];
  const stderr = vi.spyOn(process.stderr, 'write').mockImplementation((line) => warnings.push(line) > 0);
  const { branch } = await readConversation(undefined, path, number).finally(() => stderr.mockRestore());
  const messages = branch.map(({ message }) => message);
  return { messages, gist: messages.map(gistOf), warnings: warnings.map((line) => line.split(`${path}, `)[1]?.trim()) };
}

function read(content, { name = 'given', number } = {}) {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return readPath(path, number);
}

describe.each(Object.entries(FILES))('the conversation as %s has it', (_, saved) => {
  test('gives the same messages, calls and results, without a warning', async () => {
    expect(await read(saved)).toMatchObject({ gist: GIST, warnings: [] });
  });

  test('reads the same with a byte-order mark, CRLF, blank lines and no final newline, and names UTF-16 as the cause', async () => {
    const resaved = `\uFEFF\r\n${saved.trimEnd().replaceAll('\n', '\r\n\r\n')}`;
    const clean = await read(saved);
    expect(await read(resaved)).toEqual(clean);
    await expect(read(Buffer.from(resaved, 'utf16le'))).rejects.toThrow('not UTF-8');
  });
});

test.each([
  ['Claude Code', 'anthropic', 'claude-opus-4-6'],
  ['Codex', 'openai', 'gpt-5.3-codex'],
  ['OpenCode', 'openai', 'gpt-5.2'],
  ['ChatGPT', 'openai', 'gpt-4o'],
])('%s’s times, provider and model are kept', async (name, provider, model) => {
  const { messages } = await read(FILES[name]);
  expect(messages.map(({ timestamp }) => timestamp)).toEqual([0, 1, 2, 2, 3, 600].map(ms));
  expect([messages[1], messages[4]]).toMatchObject(Array(2).fill({ provider, model }));
});

describe('Claude Code', () => {
  const start = [claudeUser('u1', null, 'One'), claudeAnswer('a1', 'u1', 'm1', text('Yes'))];

  test('what was rewound or answered anew is left out, and so is a sub-agent', async () => {
    const lines = [
      ...start,
      claudeUser('u2', 'a1', 'Wrong'),
      claudeAnswer('a2', 'u2', 'm2', text('Oh')),
      claudeUser('u3', 'a1', 'Two'),
      claudeAnswer('a3', 'u3', 'm3', text('First try')),
      claudeAnswer('a4', 'u3', 'm4', text('Second try')),
      claudeUser('x1', null, 'Search', { isSidechain: true }),
    ];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: One', 'assistant: Yes', 'user: Two', 'assistant: Second try'],
      warnings: [
        'line 8: a sub-agent’s message is left out.',
        'line 3: a message that was rewound (3 times) is left out.',
      ],
    });
  });

  test('history runs through a compaction, whose summary counts only where the file starts with it', async () => {
    const after = [
      { type: 'system', subtype: 'compact_boundary', uuid: 'b', parentUuid: null, logicalParentUuid: 'a1' },
      claudeUser('s', 'b', 'So far', { isCompactSummary: true }),
      claudeUser('u2', 's', 'Two'),
    ];
    expect((await read(asLines([...start, ...after]))).gist).toEqual(['user: One', 'assistant: Yes', 'user: Two']);
    expect((await read(asLines(after))).gist).toEqual(['user: So far', 'user: Two']);
  });

  test('a progress fork, a lost parent, a repeated line and a torn line lose nothing else', async () => {
    const lines = [
      start[0],
      { type: 'progress', uuid: 'p', parentUuid: 'u1' },
      start[1],
      claudeUser('u2', 'p', 'Two'),
      start[0],
      claudeUser('u3', 'never-written', 'Three'),
    ];
    expect(await read(`${asLines(lines)}{"type":"assis`)).toMatchObject({
      gist: ['user: One', 'assistant: Yes', 'user: Two', 'user: Three'],
      warnings: ['line 7: a damaged record is not understood, and is left out.'],
    });
  });

  test('a queued prompt and a skill are conversation, and a command’s caveat and an error are not', async () => {
    const attached = (uuid, parentUuid, attachment) => ({ type: 'attachment', uuid, parentUuid, attachment });
    const error = claudeAnswer('e', 'f', 'm2', text('API Error'));
    const lines = [
      claudeUser('c', null, '<local-command-caveat>Ignore</local-command-caveat>', { isMeta: true }),
      claudeUser('k', 'c', 'A skill', { isMeta: true }),
      attached('q', 'k', { type: 'queued_command', prompt: 'Also this' }),
      attached('f', 'q', { type: 'edited_text_file', snippet: 'x' }),
      { ...error, message: { ...error.message, model: '<synthetic>' } },
    ];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: A skill', 'user: Also this'],
      warnings: ['line 4: context that Claude Code attached is left out.'],
    });
  });
});

describe('Codex', () => {
  const item = (role, words) => rollout('response_item', said(role, words));
  const compacted = rollout('compacted', {
    message: 'A summary:\nSo far',
    replacement_history: [said('user', 'So far')],
  });

  test('a rollback takes back whole turns, and a compaction takes nothing', async () => {
    const lines = [
      item('user', 'One'),
      item('assistant', 'Yes'),
      item('assistant', 'So far'),
      compacted,
      item('user', 'Wrong'),
      item('user', '<turn_aborted>Stopped</turn_aborted>'),
      rollout('event_msg', { type: 'thread_rolled_back', num_turns: 1 }),
      item('user', 'Two'),
      rollout('hologram', {}),
    ];
    expect(await read(asLines(lines))).toMatchObject({
      gist: ['user: One', 'assistant: Yes', 'user: Two'],
      warnings: [/4: the agent’s own summary/, /7: what was rolled back/, /9: .*"hologram"/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    });
  });

  test('a rollout that starts with a compaction starts with what that kept', async () => {
    expect((await read(asLines([compacted, item('user', 'Two')]))).gist).toEqual(['user: So far', 'user: Two']);
  });
});

test('OpenCode’s compaction and undone messages are left out, and an unfinished call has no result', async () => {
  const picture = { type: 'file', mime: 'image/png', url: 'data:image/png;base64,AAAA' };
  const messages = [
    openCodeMessage('user', 0, [text('One'), { ...text('Unsent'), ignored: true }]),
    openCodeMessage('assistant', 1, [
      openCodeTool('c1', { status: 'completed', input: {}, output: 'Seen', attachments: [picture] }),
      openCodeTool('c2', { status: 'pending', input: {} }),
    ]),
    openCodeMessage('user', 2, [{ type: 'compaction', auto: true }]),
    openCodeMessage('assistant', 3, [text('So far')], { summary: true }),
    openCodeMessage('user', 4, [text('Wrong')], { id: 'undone' }),
  ];
  const found = await read(asJson({ info: { revert: { messageID: 'undone' } }, messages }));
  expect(found.gist).toEqual(['user: One', 'assistant: c1=read{} c2=read{}', 'c1 read: Seen']);
  expect(found.messages[2].content[1]).toEqual({ type: 'image', data: 'AAAA', mimeType: 'image/png' });
  expect(found.warnings).toHaveLength(2);
});

test('a ChatGPT conversation is chosen by number, and is the branch that was shown, or else the newest', async () => {
  const nodes = [
    chatGptNode('u', 'root', 'user', 'One'),
    chatGptNode('new', 'u', 'assistant', 'Second try', { seconds: 2 }),
    chatGptNode('old', 'u', 'assistant', 'First try', { seconds: 1 }),
  ];
  const saved = asJson([chatGptConversation('old', nodes), chatGptConversation(null, nodes)]);
  expect((await read(saved)).gist).toEqual(['user: One', 'assistant: First try']);
  expect((await read(saved, { number: 2 })).gist).toEqual(['user: One', 'assistant: Second try']);
  await expect(read(saved, { number: 3 })).rejects.toThrow('has no conversation 3, only 2');
});

test('an export that was cut short is refused as broken JSON', async () => {
  await expect(read(FILES.OpenCode.slice(0, 300))).rejects.toThrow('It is not JSON: ');
});

test('a list that mixes two APIs’ calls is refused', async () => {
  const { messages } = JSON.parse(FILES['an Anthropic request']);
  const mixed = [...messages, ...JSON.parse(FILES['OpenAI chat messages'])];
  await expect(read(asJson(mixed))).rejects.toThrow(/in no format that is read[^]*"tool_calls"/);
});

describe.skipIf(!corpus)('samples of other agents', () => {
  const pathOf = (name) => join(corpus, 'formats', name);

  test.each([
    ['claude-code/tool-call.jsonl', 'uata'],
    ['claude-code/cleanup.jsonl', 'ua'],
    ['claude-code/subagent.jsonl', 'ua'],
    ['codex/tool-calls.jsonl', 'uatatata'],
    ['codex/cleanup.jsonl', 'uatttta'],
    ['opencode/tool-calls.json', 'uata'],
    ['opencode/cleanup.json', 'uat'],
  ])('%s is read', async (name, initials) => {
    expect((await readPath(pathOf(name))).messages.map(({ role }) => role[0]).join('')).toBe(initials);
  });

  test.each(['cursor', 'gemini-cli', 'openhands'])('%s is refused with the formats that are read', async (folder) => {
    for (const name of readdirSync(pathOf(folder)))
      await expect(readPath(join(pathOf(folder), name))).rejects.toThrow(/Claude Code.*Codex.*OpenCode.*ChatGPT/);
  });
});
