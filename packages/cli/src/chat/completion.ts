import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui';
import { parseCommand } from '@threadkeep/conventions';
import { likelyMeant, printable } from '@threadkeep/library/internal';
import type { Choices } from '@threadkeep/session-methods';

const label = (text: string): string => printable(text).replace(/\s+/g, ' ');
const sortedLetters = (word: string): string => word.split('').sort().join('');

function itemsFor(typed: string, { commands, models }: Choices): AutocompleteItem[] {
  const [, model] = /^\/model +(\S*)$/.exec(typed) ?? [];
  if (model !== undefined)
    return [...models, 'default']
      .filter((name) => name.toLowerCase().includes(model))
      .map((name) => ({ value: `/model ${label(name)}`, label: label(name) }));
  return commands
    .filter(({ name }) => typed !== '' && `/${name}`.startsWith(typed))
    .sort((a, b) => a.name.localeCompare(b.name))
    .map(({ name, usage, description }) => ({
      value: `/${label(name)} `,
      label: `/${label(name)}`,
      description: label(usage ? `${description}: ${usage}` : description),
    }));
}

/** Completes a command at the start of a message, and a model after `/model`. */
export function completion(choices: () => Choices): AutocompleteProvider {
  return {
    async getSuggestions([first = ''], cursorLine, cursorCol) {
      const typed = first.slice(0, cursorCol);
      const items = cursorLine === 0 ? itemsFor(typed.toLowerCase(), choices()) : [];
      // The list is given narrow labels if the prefix starts with a slash, which would cut models' names.
      return { items, prefix: typed.replace(/^\S+ +/, '') };
    },
    applyCompletion: ([first = '', ...rest], cursorLine, cursorCol, { value }) => ({
      lines: [value + first.slice(cursorCol), ...rest],
      cursorLine,
      cursorCol: value.length,
    }),
  };
}

/** What to say of a text that seems meant as a command and is none. "/tmp is full" does not seem so. */
export function unknownCommand(text: string, { commands }: Choices): string | undefined {
  const names = commands.map((command) => command.name);
  const [, punctuated] = /^\/([\w-]+)[.,;!?]+$/.exec(text) ?? [];
  if (punctuated && names.includes(punctuated)) return `There is no ${text} Did you mean /${punctuated}?`;
  const { name, args } = parseCommand(text) ?? {};
  if (name === undefined || names.includes(name)) return undefined;
  const meant =
    names.find((known) => sortedLetters(known) === sortedLetters(name)) ??
    names.find((known) => known.startsWith(name)) ??
    likelyMeant(name, names);
  if (meant) return `There is no /${name}. Did you mean /${meant}?`;
  return args ? undefined : `There is no /${name}. /help lists the commands.`;
}
