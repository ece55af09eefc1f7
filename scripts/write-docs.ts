import { writeFileSync } from 'node:fs';
import { COMMANDS_FILE, commandsPage } from './commands-page.js';
import { configurationPage, PAGE_FILE } from './configuration-page.js';

writeFileSync(PAGE_FILE, await configurationPage());
writeFileSync(COMMANDS_FILE, await commandsPage());
