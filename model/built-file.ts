/** A file in `dist/`. Bundling moves this code, but always to a folder directly in there, as `model/` is. */
export function builtFile(path: string): URL {
  return new URL(`../${path}`, import.meta.url);
}
