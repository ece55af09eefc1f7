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

  /** It must have been added. */
  remove(delivery: Delivery): void {
    const id = this.idOf(delivery);
    const sameId = this.byId.get(id) ?? [];
    if (sameId.length > 1) sameId.splice(sameId.indexOf(delivery), 1);
    else this.byId.delete(id);
  }

  /** In the order in which they were added. */
  withId(id: string): readonly Delivery[] {
    return this.byId.get(id) ?? [];
  }
}
