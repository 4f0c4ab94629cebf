import { ThreadkeepError } from '@threadkeep/sdk';
import { codeOf } from '@threadkeep/util';

const FREE_SPACE = 'Free some space and try again; what was stored before is intact.';
const GRANT_ACCESS = "Check the file's owner and permissions.";
const FIXES: Record<string, string> = {
  ENOSPC: FREE_SPACE,
  EDQUOT: FREE_SPACE,
  EFBIG: 'Raise the limit on file size, or start a new session.',
  EACCES: GRANT_ACCESS,
  EPERM: GRANT_ACCESS,
  EROFS: 'Use a state directory that can be written.',
  ENOENT: 'Check the path.',
  ENOTDIR: 'Check the path: part of it is a file, not a directory.',
  EISDIR: 'Check the path: it is a directory, not a file.',
};

/** For `catch`: rethrows a failed system call with what could not be done, such as "read x", and the fix. */
export function cannot(action: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    const fix = FIXES[codeOf(error)] ?? 'Check the disk and try again.';
    throw new ThreadkeepError('STORAGE_FAILED', `Cannot ${action} (${error.message}). ${fix}`, { cause: error });
  };
}
