import assert from 'node:assert/strict';
import { MemoryOverflow } from '../../storage/memory/memory-overflow.js';
import { testOverflowContract } from './contracts/overflow-contract.js';

testOverflowContract(() => ({ overflow: new MemoryOverflow(), until: async (holds) => assert.ok(holds()) }));
