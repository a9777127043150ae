import { readdirSync, readFileSync } from "node:fs";

/** For a package that names one of these licences and ships only a notice, or nothing, a file that has the standard text. */
const STANDARD_TEXTS = { "Apache-2.0": "node_modules/long/LICENSE", MIT: "LICENSE" };
const TERMS = /Permission is hereby granted|Permission to use|Redistribution and use|TERMS AND CONDITIONS/;

function standardText(name, license) {
  if (!STANDARD_TEXTS[license]) throw new Error(`${name} ships no text of its licence, so it can't be bundled`);
  // An MIT licence starts with its holder's line, which is not this package's.
  const terms = readFileSync(STANDARD_TEXTS[license], "utf8").replace(/^.*?(?=Permission is hereby granted)/s, "");
  return `By the authors of ${name}, under the ${license} licence, whose standard text follows.\n\n${terms}`;
}

function licenceIn(folder) {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  const texts = files.map((file) => readFileSync(`${folder}/${file}`, "utf8"));
  if (!texts.some((text) => TERMS.test(text))) texts.push(standardText(name, license));
  return `# ${name} ${version}\n\n${texts.join("\n\n")}`;
}

/** The licence of each package that has code in esbuild's output, and of the `others`. */
export function licencesOf(metafiles, others) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.keys(output.inputs))
    .concat(others.map((name) => `node_modules/${name}`));
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders].sort().map(licenceIn).join("\n\n");
}
