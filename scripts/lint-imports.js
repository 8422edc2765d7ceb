/** Two ESLint rules that keep the layout. Both count imports of types, and `import()`. */
import { readFileSync, statSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import ts from "typescript";

/** The file that a relative import names. AssemblyScript leaves out the extension. */
function fileOf(specifier, importer) {
  if (!specifier.startsWith(".")) return undefined;
  const path = resolve(dirname(importer), specifier);
  return [path, `${path}.ts`, resolve(path, "index.ts")].find((candidate) =>
    statSync(candidate, { throwIfNoEntry: false })?.isFile(),
  );
}

function importsIn(text, importer) {
  return ts
    .preProcessFile(text)
    .importedFiles.map(({ fileName, pos }) => ({ file: fileOf(fileName, importer), at: pos }))
    .filter(({ file }) => file !== undefined);
}

/** A rule that asks `problemWith` about each import of the project's own files. */
function importRule(schema, problemWith) {
  return {
    meta: { type: "problem", schema },
    create: (context) => ({
      Program() {
        for (const { file, at } of importsIn(context.sourceCode.text, context.filename)) {
          const message = problemWith(file, context);
          if (message) context.report({ message, loc: context.sourceCode.getLocFromIndex(at) });
        }
      },
    }),
  };
}

/** A room is a folder or file right under `root`. `layers` lists them from the top; `also` holds [from, to] pairs. */
const layers = importRule([{ type: "object" }], (file, { filename, options }) => {
  const [{ root, layers, also = [] }] = options;
  const [from, to] = [filename, file].map((path) => relative(root, path).split(sep)[0]);
  if (from === to || also.some((pair) => pair[0] === from && pair[1] === to)) return undefined;
  const [own, other] = [from, to].map((room) => layers.findIndex((layer) => layer.includes(room)));
  if (own < 0 || other < 0) return `${own < 0 ? from : to} is in no layer of eslint.config.js.`;
  if (other > own) return undefined;
  return `${from} may not import ${to}, which lies ${other === own ? "beside" : "above"} it. Move what they share down.`;
});

const known = new Map();

/** Kept until the file changes, since an editor runs the linter for hours. */
function importsOf(file) {
  const { mtimeMs } = statSync(file);
  if (known.get(file)?.mtimeMs !== mtimeMs) {
    known.set(file, { mtimeMs, imports: importsIn(readFileSync(file, "utf8"), file) });
  }
  return known.get(file).imports;
}

const noCycle = importRule([], (start, { filename, cwd }) => {
  const ways = new Map([[start, [filename, start]]]);
  for (const [file, way] of ways) {
    if (file === filename) return `A cycle: ${way.map((path) => relative(cwd, path)).join(" -> ")}`;
    for (const next of importsOf(file)) if (!ways.has(next.file)) ways.set(next.file, [...way, next.file]);
  }
  return undefined;
});

export default { rules: { layers, "no-cycle": noCycle } };
