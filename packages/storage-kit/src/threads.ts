/** Whether a key names a thread or a topic of the other's conversation. */
export function isThreadOf(parentKey: string, key: string): boolean {
  return key.startsWith(`${parentKey}:thread:`) || key.startsWith(`${parentKey}:topic:`);
}
