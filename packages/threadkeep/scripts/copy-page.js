// Puts the console's page where `consoleDir` says it is.
import { cpSync, rmSync } from 'node:fs';

rmSync('dist/page', { recursive: true, force: true });
cpSync(new URL('.', import.meta.resolve('@threadkeep/console/index.html')), 'dist/page', { recursive: true });
