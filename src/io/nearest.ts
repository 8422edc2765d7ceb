import { closest, distance } from "fastest-levenshtein";

/** The known word that a misspelt one was likely meant to be, if any is near enough. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0 || word.length > 200) return undefined;
  const lowered = known.map((candidate) => candidate.toLowerCase());
  const best = closest(word.toLowerCase(), lowered);
  const allowed = Math.min(3, Math.floor(word.length / 2));
  return distance(word.toLowerCase(), best) <= allowed ? known[lowered.indexOf(best)] : undefined;
}
