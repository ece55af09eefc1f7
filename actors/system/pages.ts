import { pack, unpack } from '../../model/codec/msgpack.js';

export const PAGE_ITEMS = 64;

/** Part of a long list, packed so that it costs the garbage collector little and crosses threads in one copy. */
export type PackedPage<Item> = Buffer & { readonly items?: Item };

export class PagePacker<Item> {
  private readonly pages: PackedPage<Item>[] = [];
  private items: Item[] = [];

  add(item: Item): void {
    if (this.items.push(item) >= PAGE_ITEMS) this.endPage();
  }

  finish(): PackedPage<Item>[] {
    if (this.items.length > 0) this.endPage();
    return this.pages;
  }

  private endPage(): void {
    this.pages.push(pack(this.items));
    this.items = [];
  }
}

export function itemsOf<Item>(page: PackedPage<Item>): Item[] {
  return unpack(page);
}

export function inPages<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, page) =>
    items.slice(page * size, (page + 1) * size),
  );
}
