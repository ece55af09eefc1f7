// The `idOf` fields exist only for the compiler, which then keeps these ids apart from each other and from addresses.

/** Names one connection's transaction, or one recovered part of an XA branch. */
export type TransactionId = number & { readonly idOf?: 'transaction' };

/** A local transaction's atomic group takes the id of that transaction. */
export type AtomicGroupId = number & { readonly idOf?: 'atomicGroup' | 'transaction' };
