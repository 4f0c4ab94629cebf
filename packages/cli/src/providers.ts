/** The ids of the compaction providers that the default plugins register. */
export const BUNDLED_PROVIDERS: readonly string[] = ['default', 'safeguard', 'extractive', 'masking', 'observations'];
