/** A chat command's name and the text after it. A path such as `/etc/hosts` is not a command. */
export function parseCommand(text: string): { name: string; args: string } | undefined {
  const match = /^\s*\/([a-z][\w-]*)(?::|\s|$)/i.exec(text);
  return match?.[1] ? { name: match[1].toLowerCase(), args: text.slice(match[0].length).trim() } : undefined;
}
