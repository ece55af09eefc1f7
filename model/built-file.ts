/** The URL of a file in `dist/`. Bundling moves this code, but always to a direct subfolder of `dist/`. */
export function builtFile(path: string): URL {
  return new URL(`../${path}`, import.meta.url);
}
