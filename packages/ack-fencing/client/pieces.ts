import { LIMITS } from "../limits.ts";

/** Some items of a batch, few and small enough for one request. */
export interface Piece<Item> {
  items: readonly Item[];
  /** The items as JSON, without the brackets around them. */
  json: string;
  /** No less than the size of `json` in UTF-8. */
  bytes: number;
}

/** The rest of a body is field names and a member id, at up to six bytes a character in JSON. */
const MOST_BYTES = LIMITS.requestBytes - (6 * LIMITS.memberIdLength + 100);

/** Whether one request has room for this many items and bytes. */
export function fits(items: number, bytes: number): boolean {
  return items <= LIMITS.requestItems && bytes <= MOST_BYTES;
}

/** Cuts a batch into pieces, in order. `toWire` gives the list that stands for items in a body. */
export function split<Item>(
  items: readonly Item[],
  toWire: (items: readonly Item[]) => readonly unknown[] = (items) => items,
): Piece<Item>[] {
  const pieces: Piece<Item>[] = [];
  let size = LIMITS.requestItems;
  for (let start = 0; start < items.length;) {
    const piece = encode(items.slice(start, start + size), toWire);
    if (fits(piece.items.length, piece.bytes)) {
      pieces.push(piece);
      start += size;
    } else {
      // Aim a little low, so that the pieces that follow seldom need a second go.
      size = Math.floor(0.9 * piece.items.length * MOST_BYTES / piece.bytes);
    }
  }
  return pieces;
}

/** Puts pieces end to end. */
export function join<Item>(pieces: readonly Piece<Item>[]): Piece<Item> {
  if (pieces.length === 1) return pieces[0];
  return {
    items: pieces.flatMap((piece) => piece.items),
    json: pieces.map((piece) => piece.json).join(","),
    bytes: pieces.reduce((sum, piece) => sum + piece.bytes, 0),
  };
}

function encode<Item>(
  items: readonly Item[],
  toWire: (items: readonly Item[]) => readonly unknown[],
): Piece<Item> {
  // Its two brackets leave room for the comma between joined pieces.
  const list = JSON.stringify(toWire(items));
  // A UTF-16 unit is at most three bytes, so only a large piece is worth measuring.
  const bound = 3 * list.length;
  const bytes = bound <= MOST_BYTES ? bound : new TextEncoder().encode(list).length;
  return { items, json: list.slice(1, -1), bytes };
}
