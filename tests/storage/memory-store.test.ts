import { MemoryStore } from '../../storage/memory-store.js';
import { testStoreContract } from './store-contract.js';

testStoreContract(async () => new MemoryStore());
