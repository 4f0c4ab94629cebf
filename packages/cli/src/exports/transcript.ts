export * from '@threadkeep/transcript';
