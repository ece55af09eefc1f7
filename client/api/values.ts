/** A value with its exact Java type. */
export type TypedValue =
  | { readonly type: 'byte' | 'short' | 'int' | 'float' | 'double'; readonly value: number }
  | { readonly type: 'long'; readonly value: number | bigint }
  | { readonly type: 'char'; readonly value: string };

/** A received property, map entry or stream item. A long is a bigint only beyond 2^53. */
export type Value =
  null | boolean | number | bigint | string | Uint8Array | readonly Value[] | ReadonlyMap<string, Value>;

/** A value to send. A number becomes the first of int, long and double that holds it; a bigint becomes a long. */
export type PropertyValue = Value | TypedValue | readonly PropertyValue[] | ReadonlyMap<string, PropertyValue>;
