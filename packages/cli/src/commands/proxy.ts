import { once } from 'node:events';
import { join } from 'node:path';
import { describeReceipt } from '@threadkeep/conventions';
import { findGateway } from '@threadkeep/gateway';
import {
  CONSOLE_KEY,
  consoleDir,
  consoleLink,
  type GlobalFlags,
  loadSetup,
  pluginsForProxy,
  printError,
  report,
  requireProvider,
  startKernel,
  withoutPaths,
} from '@threadkeep/library/internal';
import { callMethod, type ProxyReceipt } from '@threadkeep/sdk';
import { type Command, InvalidArgumentError } from 'commander';
import { wholeNumber } from './flags.js';

const USUAL_PORT = 18_790;
const RECEIPT_MS = 60_000;
const NOTICE_MS = 1000;
/** Other commands ask the running proxy, so none waits for the store, and taking it back would delay each step. */
const KEEP_STORE_MS = 30_000;

interface ProxyFlags extends GlobalFlags {
  port: number;
  openai?: string;
  anthropic?: string;
  contextWindow?: number;
  provider?: string;
  observe?: boolean;
}

function webAddress(text: string): string {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError('It must be an address such as https://api.openai.com/v1.');
  return text;
}

async function runProxy({ port, provider, ...flags }: ProxyFlags): Promise<void> {
  const setup = await loadSetup(flags);
  // A gateway may be serving the usual directory.
  const stateDir = flags.stateDir ? setup.stateDir : join(setup.stateDir, 'proxy');
  const options = ['openai', 'anthropic', 'contextWindow', 'observe'] as const;
  const overrides = {
    ...Object.fromEntries(options.map((name) => [`plugins.entries.proxy.config.${name}`, flags[name]])),
    gateway: { port },
    // The receipt is read from them.
    'plugins.entries.working-set.config.figuresEverySteps': 1,
    'plugins.entries.storage-jsonl.config.saveDelayMs': KEEP_STORE_MS,
    hooks: { enabled: false },
    [CONSOLE_KEY]: consoleDir,
  };
  const kernel = await startKernel(
    { ...setup, config: withoutPaths(setup.config) },
    { stateDir, overrides, plugins: pluginsForProxy(setup.plugins), provider: flags.observe ? 'extractive' : provider },
  );
  const receipt = (): Promise<ProxyReceipt> =>
    callMethod(kernel.registered('methods'), 'proxy.receipt', {}) as Promise<ProxyReceipt>;
  const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
  let told = 0;
  async function tell(): Promise<void> {
    const now = await receipt();
    if (now.calls > told) printError(describeReceipt(now).join('\n'));
    told = now.calls;
  }
  const timer = setInterval(() => void tell(), RECEIPT_MS);
  try {
    requireProvider(kernel, provider);
    await kernel.serve();
    const presence = await findGateway(stateDir);
    const origin = presence?.url.replace('ws', 'http');
    printError(`Listening on ${origin}. ${flags.observe ? 'No request is changed. ' : ''}Point a client at it:`);
    printError(`  OPENAI_BASE_URL=${origin}/v1\n  ANTHROPIC_BASE_URL=${origin}`);
    // A log file is no place for the token.
    if (presence && process.stderr.isTTY) printError(`The console is at ${consoleLink(presence)}`);
    await stopped;
    const cancel = (): void => void kernel.close({ cancel: true });
    process.once('SIGINT', cancel).once('SIGTERM', cancel);
    const notice = setTimeout(
      printError,
      NOTICE_MS,
      'Finishing the calls and summaries under way. Press Ctrl-C again to stop at once.',
    );
    await kernel.idle().finally(() => clearTimeout(notice));
    report(await receipt(), flags.json, (last) => describeReceipt(last).join('\n'));
  } finally {
    clearInterval(timer);
    await kernel.close();
  }
}

export function addProxy(program: Command): void {
  program
    .command('proxy')
    .description('sit between an agent and OpenAI or Anthropic, and keep its context small')
    .option('--port <n>', 'the port, on loopback', wholeNumber(0, 65_535), USUAL_PORT)
    .option('--openai <url>', 'where chat completions and Responses go (default: OpenAI)', webAddress)
    .option('--anthropic <url>', 'where Messages go (default: Anthropic)', webAddress)
    .option('--context-window <n>', 'the window, in tokens (default: the model’s)', wholeNumber(1000))
    .option('--provider <id>', 'the compaction provider')
    .option('--observe', 'change no request, and only estimate the saving')
    .action((_flags, command: Command) => runProxy(command.optsWithGlobals()));
}
