/** Bytes that depend on both the record's number and their place in it. */
export function numberedRecord(number: number, length: number) {
  const record = Buffer.alloc(length);
  for (let index = 0; index < length; index++) record[index] = number * 31 + index * 7 + (index >> 8);
  return record;
}
