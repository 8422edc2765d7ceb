import { Bytes } from "../bytes";

const MAX_LENGTH = 32;

/** The word that a misspelling is closest to, or "" if none is close. */
export function nearest(typed: Bytes, choices: string[]): string {
  if (typed.length > MAX_LENGTH) return "";
  let best = "";
  let bestDistance = max(2, typed.length / 2) + 1;
  for (let i = 0; i < choices.length; i++) {
    const distance = editDistance(typed.toLowerCase(), Bytes.of(choices[i]).toLowerCase());
    if (distance >= bestDistance) continue;
    best = choices[i];
    bestDistance = distance;
  }
  return best;
}

/** Levenshtein's, keeping one row of the table. */
function editDistance(from: Bytes, to: Bytes): i32 {
  const row = new StaticArray<i32>(to.length + 1);
  for (let j = 0; j <= to.length; j++) row[j] = j;
  for (let i = 1; i <= from.length; i++) {
    let diagonal = row[0];
    row[0] = i;
    for (let j = 1; j <= to.length; j++) {
      const replace = diagonal + (from.at(i - 1) == to.at(j - 1) ? 0 : 1);
      diagonal = row[j];
      row[j] = min(replace, min(row[j], row[j - 1]) + 1);
    }
  }
  return row[to.length];
}
