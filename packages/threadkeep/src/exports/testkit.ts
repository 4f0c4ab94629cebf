export * from '@threadkeep/testkit';
