import type { TestContext } from 'node:test';
import { testSegmentContract } from '../storage/contracts/segment-contract.js';
import { testStoreContract } from '../storage/contracts/store-contract.js';
import { openStore, serverForFile } from './support.js';

const server = await serverForFile();
const database = await server.createDatabase();
let schemas = 0;

// A schema is much quicker to make than a database.
async function openEmpty(t: TestContext) {
  const schema = `contract${++schemas}`;
  await server.query(database, `CREATE SCHEMA ${schema} AUTHORIZATION broker`);
  return openStore(t, `${server.url(database)}?currentSchema=${schema}`);
}

testStoreContract(openEmpty);
testSegmentContract(openEmpty);
