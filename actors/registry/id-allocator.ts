import type { StoreId } from '../../model/store/store-id.js';
import { addressOf, FIRST_REGISTRY_SERIAL, type Address } from '../system/address.js';

/** Allocates store ids and addresses for the destinations and subscriptions that the registry creates. */
export class IdAllocator {
  nextId: StoreId = 1;
  private nextSerial = FIRST_REGISTRY_SERIAL;

  newId(): StoreId {
    return this.nextId++;
  }

  newAddress<Accepted>(shard: number): Address<Accepted> {
    const serial = this.nextSerial;
    this.nextSerial += 2;
    return addressOf(shard, serial);
  }
}
