// Bundles src/ into the one script that the wheel ships, with the licences of all that went into it.
import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const folder = process.argv[2] ?? "../treerules/web/workbench/static";

const { metafile } = await build({
  entryPoints: ["src/main.js"],
  outfile: `${folder}/workbench.js`,
  bundle: true,
  minify: true,
  metafile: true,
  target: "es2022",
  banner: { js: "/* Built from frontend/. Includes CodeMirror: see workbench.licenses.txt. */" },
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
);
const licences = [...packages].sort().map(async (path) => {
  const { name, version } = JSON.parse(await readFile(`${path}/package.json`, "utf8"));
  return `${name} ${version}\n\n${(await readFile(`${path}/LICENSE`, "utf8")).trim()}\n`;
});
await writeFile(`${folder}/workbench.licenses.txt`, (await Promise.all(licences)).join(`\n${"-".repeat(79)}\n\n`));
