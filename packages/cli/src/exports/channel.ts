export * from '@threadkeep/channel';
