import { writeFileSync } from 'node:fs';
import { configurationPage, PAGE_FILE } from './configuration-page.js';

writeFileSync(PAGE_FILE, await configurationPage());
