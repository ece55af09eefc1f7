/** Finds deliveries by their message ids, which can repeat. */
export class DeliveryIndex<Delivery> {
  private readonly byId = new Map<string, Delivery[]>();

  constructor(
    readonly idOf: (delivery: Delivery) => string,
    deliveries: readonly Delivery[],
  ) {
    for (const delivery of deliveries) this.add(delivery);
  }

  add(delivery: Delivery): void {
    const id = this.idOf(delivery);
    const sameId = this.byId.get(id);
    if (sameId) sameId.push(delivery);
    else this.byId.set(id, [delivery]);
  }

  /** The delivery must be in the index. */
  remove(delivery: Delivery): void {
    const id = this.idOf(delivery);
    const sameId = this.byId.get(id) ?? [];
    if (sameId.length > 1) sameId.splice(sameId.indexOf(delivery), 1);
    else this.byId.delete(id);
  }

  /** Returns the deliveries in the order in which they were added. */
  withId(id: string): readonly Delivery[] {
    return this.byId.get(id) ?? [];
  }
}
