import { buildEverything, buildProduct } from './workspace.js';

if (process.argv.includes('--product')) buildProduct();
else buildEverything();
