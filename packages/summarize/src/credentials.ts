const HIDDEN = '[credential]';

/** Each pattern's first group is the text to keep in front of the secret. */
const PATTERNS = [
  /()-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[A-Za-z\d+/=\s]*(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?/g,
  /()\b(?:[spr]k[-_](?:live|test|ant|proj|or)[-_]|sk-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|gsk_|xai-|AIza|ya29\.)[\w-]{10,}/g,
  /()\b(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /()\beyJ[\w-]{8,}\.[\w-]{4,}(?:\.[\w-]*)?/g,
  /()(?<!\d)\d{8,10}:[\w-]{35}\b/g,
  /(\b(?:Bearer|Basic) )(?=[a-z]{0,64}[A-Z\d])[\w.~+/=-]{12,}/g,
  /(:\/\/[^\s/:@]{0,64}:)[^\s/@]{1,256}(?=@)/g,
  /([?&](?:key|sig|signature|code|auth|x-amz-signature|x-amz-credential)=)[^\s&"']{8,}/gi,
  /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  // A value given under a secret's name, in a config, a command line or a sentence. It has a digit or is very long.
  /((?:(?:passw(?:or)?d|passphrase|mật khẩu|비밀번호|密码|(?:api|access|secret|private)[ _-]?key|\btoken\b|\bsecret\b)(?:(?: [\p{L}-]{1,20}){0,6}? (?:is|was|là|to)|[는은是])?|pwd|secret|token|(?<![a-z])pass)[*"'`\\]{0,3} ?[:=： ][*"'`\\ ]{0,4})(?=[^\s"'`&,;\\]{0,256}\d|[\w+/-]{24})[^\s"'`&,;\\]{6,}/giu,
];

/** Replaces what looks like a key, token or password. It goes by shape and by name, so it can miss one. */
export function hideCredentials(text: string): string {
  return PATTERNS.reduce((clean, pattern) => clean.replace(pattern, `$1${HIDDEN}`), text);
}
