/** A source of numbers from 0 up to 1 that gives the same ones for the same seed. */
export function seeded(seed) {
  return () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return (Math.imul(seed ^ seed >>> 15, 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

/** The items in a random order. */
export function shuffled(items, random) {
  const placed = items.map((item) => ({ item, place: random() }));
  return placed.sort((a, b) => a.place - b.place).map(({ item }) => item);
}
