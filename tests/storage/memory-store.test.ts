import { MemoryStore } from '../../storage/memory/memory-store.js';
import { testStoreContract } from './contracts/store-contract.js';

testStoreContract(async () => new MemoryStore());
