import { readdirSync, readFileSync } from "node:fs";

function licenceIn(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (!files.length && !license) throw new Error(`${name} states no licence, so it can't be bundled`);
  const text = files.length
    ? files.map((file) => readFileSync(`${folder}/${file}`, "utf8")).join("\n")
    : `${license} licence${author ? `, by ${author.name ?? author}` : ""}. The package ships no text of it.\n`;
  return `# ${name} ${version}\n\n${text}`;
}

/** The licence of each package that has code in esbuild's output. */
export function licencesOf(metafiles) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.keys(output.inputs));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders].sort().map(licenceIn).join("\n\n");
}
