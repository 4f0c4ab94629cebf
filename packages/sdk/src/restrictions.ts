/** Config keys that take something away, so that ignoring them would allow what the operator forbade. */
export interface RestrictingKeys {
  /** Matches a dotted path, in which an array's element is its index. */
  path: RegExp;
  /** Values that forbid nothing, besides `null`, and a text or an object that is empty. */
  harmless?: readonly unknown[];
  /** Whether the rest of the config, which `at` reads, leaves the key at `path` nothing to restrict. */
  isMoot?(this: void, at: (...path: string[]) => unknown, path: readonly string[]): boolean;
  /** What the error tells the operator to do. */
  fix: string;
}

/**
 * A plugin's part in the rule that no restriction is ever ignored. A start or a reload fails with `CONFIG_INVALID` if
 * the config sets one of these keys, and no running plugin has it in its `config` schemas.
 * @example
 * restrictions: { unsupported: [{ path: /^channels\.sms\.quietHours$/, fix: 'remove it, and pause the number instead' }] }
 */
export interface Restrictions {
  /** Keys that this plugin enforces. They are refused while it is turned off. */
  enforced?: readonly RestrictingKeys[];
  /** Keys that restrict this plugin's work, and that it cannot enforce. They are refused while it runs. */
  unsupported?: readonly RestrictingKeys[];
  /**
   * Sections that control access, by dotted path; `*` stands for any one key. An unknown key there may be a misspelt
   * or a newer restriction, so it is refused while the plugin runs. Each section lists the keys that are safe to
   * ignore, with spaces between.
   */
  guardedSections?: Readonly<Record<string, string>>;
}
