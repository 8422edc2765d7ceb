/** One word of a command that the user may paste into a POSIX shell. */
export function forShell(word: string): string {
  return /^[\w./:@=,+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
