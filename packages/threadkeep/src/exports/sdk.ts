export * from '@threadkeep/sdk';
