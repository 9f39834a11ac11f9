/** Names that trip up plain objects, numeric and locale sorting, and ordering by code point. */
export const ODD_NAMES: readonly string[] = [
  ...["a", "b", "c", "B", "Z", "_", "a.b", "a-b", "a_b", "t-2", "t-10", "9", "10", "01"],
  ...["Aa", "BB", "__proto__", "constructor", "é", "～", "😀", "\ufeffa"],
];
